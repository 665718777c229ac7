"""The replacement for `lime.wrappers.scikit_image`: a segmenter with its arguments bound."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any

from whyso.compat.lime.utils.generic_utils import has_arg
from whyso.core.errors import SettingError, quote, quote_all, require, unknown_choice
from whyso.core.settings import name_of

__all__ = ["BaseWrapper", "SegmentationAlgorithm"]

_ALGORITHMS = ("quickshift", "slic", "felzenszwalb")


class _NotCallable(SettingError, TypeError):
    """A `TypeError`, as lime raises."""


class BaseWrapper:
    """A function, and keyword arguments for it.

    Args:
        target_fn: The function. By default, the `__call__` of a subclass.
        **target_params: Its arguments.

    Examples:
        >>> from whyso.compat.lime.wrappers.scikit_image import BaseWrapper
        >>> BaseWrapper(sorted, reverse=True, colour="red").filter_params(sorted)
        {'reverse': True}
    """

    def __init__(self, target_fn: Any = None, **target_params: Any) -> None:
        self.target_fn = target_fn
        self.target_params = target_params

    def set_params(self, **params: Any) -> None:
        """Replace all the arguments. One that the function lacks raises a `SettingError`."""
        self._check_params(params)
        self.target_params = params

    def filter_params(
        self, fn: Callable[..., Any], override: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return those of the arguments that `fn` takes, and over them all of `override`."""
        taken = {name: value for name, value in self.target_params.items() if has_arg(fn, name)}
        return {**taken, **(override or {})}

    def _check_params(self, names: Iterable[str]) -> None:
        function = self if self.target_fn is None else self.target_fn
        if not callable(function):
            raise _NotCallable(f"target_fn must be a function, not {quote(self.target_fn)}.")
        if unknown := [name for name in names if not has_arg(function, name)]:
            raise SettingError(
                f"{name_of(function)} has no argument {quote_all(unknown)}. Check the spelling."
            )


class SegmentationAlgorithm(BaseWrapper):
    """One of scikit-image's segmenters, as a function from an image to its map of segments.

    Args:
        algo_type: "quickshift", "slic" or "felzenszwalb".
        **target_params: Arguments of that function in `skimage.segmentation`. As in lime, others
            are dropped.

    Raises:
        SettingError: For another algorithm.
        Error: If scikit-image is not installed.

    Examples:
        >>> import numpy as np
        >>> from whyso.compat.lime.wrappers.scikit_image import SegmentationAlgorithm
        >>> segment = SegmentationAlgorithm("slic", n_segments=4, start_label=0)
        >>> np.unique(segment(np.zeros((16, 16, 3)))).tolist()
        [0, 1, 2, 3]
    """

    def __init__(self, algo_type: str, **target_params: Any) -> None:
        if algo_type not in _ALGORITHMS:
            raise unknown_choice("algo_type", algo_type, _ALGORITHMS)
        require("image", "Segmenting an image", "skimage")
        super().__init__(getattr(import_module("skimage.segmentation"), algo_type), **target_params)
        self.algo_type = algo_type
        self.target_params = self.filter_params(self.target_fn)
        # lime itself passes random_seed, which scikit-image has since renamed.
        if dropped := sorted({*target_params} - {*self.target_params, "random_seed"}):
            message = f"{algo_type} has no argument {quote_all(dropped)}, so it is ignored."
            warnings.warn(message, stacklevel=2)

    def __call__(self, *args: Any) -> Any:
        """Return the map of segments of the first argument."""
        return self.target_fn(args[0], **self.target_params)
