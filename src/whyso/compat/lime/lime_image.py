"""The replacement for `lime.lime_image`: LIME for image classifiers."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from whyso.compat.lime import _arguments, _pixels
from whyso.compat.lime._classifier import ImageModel, check_classifier
from whyso.compat.lime._pixels import Pixels
from whyso.compat.lime.lime_base import LimeBase, fit_labels
from whyso.compat.lime.wrappers.scikit_image import SegmentationAlgorithm
from whyso.core.context import RunContext
from whyso.core.errors import InputError, ModelError, SettingError
from whyso.core.runner import Runner
from whyso.core.settings import check_count
from whyso.core.types import Floats, Scores
from whyso.views.progress import new_progress

__all__ = ["ImageExplanation", "LimeImageExplainer", "SegmentationAlgorithm"]


class ImageExplanation:
    """The weights of an image's segments for each explained label.

    Args:
        image: The image.
        segments: The number of each pixel's segment.

    Attributes:
        local_exp: For each explained label, (segment, weight) pairs, largest first.
        intercept: For each explained label, the intercept of its linear fit.
        score: The weighted R² of the fit, for the label that was fitted last.
        local_pred: That fit's value for the untouched image.
        top_labels: The labels that `top_labels=` picked, the highest first, or None.

    Examples:
        >>> import numpy as np
        >>> from whyso.compat.lime.lime_image import ImageExplanation
        >>> explanation = ImageExplanation(np.ones((1, 3, 3)), np.array([[0, 1, 2]]))
        >>> explanation.local_exp[1] = [(2, 0.5), (0, -0.2)]
        >>> explanation.get_image_and_mask(1, positive_only=False)[1].tolist()
        [[-1, 0, 1]]
    """

    def __init__(self, image: Pixels, segments: Pixels) -> None:
        self.image = image
        self.segments = segments
        self.local_exp: dict[int, list[tuple[int, float]]] = {}
        self.intercept: dict[int, float] = {}
        self.score: float | None = None
        self.local_pred: Floats | None = None
        self.top_labels: list[int] | None = None

    def get_image_and_mask(
        self,
        label: int,
        positive_only: bool = True,
        negative_only: bool = False,
        hide_rest: bool = False,
        num_features: int = 5,
        min_weight: float = 0.0,
    ) -> tuple[Pixels, Pixels]:
        """Return a picture of a label's weightiest segments, and a mask of them.

        Args:
            label: The column of scores.
            positive_only: Whether to take only segments that support the label.
            negative_only: Whether to take only those that oppose it. With neither option, both
                kinds are taken, and tinted green and red.
            hide_rest: Whether to set all other pixels to 0. The picture is then of floats.
            num_features: The most segments to take.
            min_weight: Segments whose weights are smaller in size are left out.

        Returns:
            The picture, and a mask for `skimage.segmentation.mark_boundaries`. It is 1 on the
            segments that were taken, or -1 on those tinted red, and 0 elsewhere.

        Raises:
            KeyError: If the label was not explained.
            SettingError: If both `positive_only` and `negative_only` are true.
            InputError: If an image without colour channels is to be tinted.

        Examples:
            >>> import numpy as np
            >>> from whyso.compat.lime.lime_image import ImageExplanation
            >>> explanation = ImageExplanation(np.ones((1, 3, 3)), np.array([[0, 1, 2]]))
            >>> explanation.local_exp[1] = [(2, 0.5), (0, -0.2)]
            >>> picture, mask = explanation.get_image_and_mask(1, hide_rest=True)
            >>> picture[0, :, 0].tolist(), mask.tolist()
            ([0.0, 0.0, 1.0], [[0, 0, 1]])
        """
        _arguments.check_explained(label, self.local_exp)
        if positive_only and negative_only:
            raise SettingError(
                "positive_only, which is true by default, and negative_only exclude each other. "
                "Give positive_only=False too."
            )
        pairs = self.local_exp[label]
        if positive_only or negative_only:
            sign = 1 if positive_only else -1
            taken = [at for at, weight in pairs if sign * weight > max(min_weight, 0)]
            shown = np.isin(self.segments, taken[:num_features])
            return self._picture(shown, hide_rest), shown.astype(self.segments.dtype)
        if self.image.ndim == self.segments.ndim or self.image.shape[-1] < 2:
            raise InputError(
                f"An image shaped {self.image.shape} has no red and green to tint its segments "
                "with. Ask for positive_only or negative_only."
            )
        pairs = [(at, weight) for at, weight in pairs[:num_features] if abs(weight) >= min_weight]
        red = np.isin(self.segments, [at for at, weight in pairs if weight < 0])
        green = np.isin(self.segments, [at for at, weight in pairs if weight >= 0])
        picture = self._picture(red | green, hide_rest)
        picture[red, 0] = picture[green, 1] = self.image.max()
        return picture, green.astype(np.promote_types(self.segments.dtype, np.int8)) - red

    def _picture(self, shown: NDArray[np.bool_], hide_rest: bool) -> Pixels:
        picture = np.zeros(self.image.shape) if hide_rest else self.image.copy()
        picture[shown] = self.image[shown]
        return picture


class LimeImageExplainer:
    """LIME for images, with the lime package's arguments and, for the same seed, its weights.

    Args:
        kernel_width: The width of the kernel that weighs edits by their distance from the image.
        kernel: A function of the distances and `kernel_width`. By default a Gaussian.
        verbose: Whether to print each fit's intercept and prediction.
        feature_selection: "auto", "forward_selection", "highest_weights", "lasso_path" or "none".
        random_state: A seed or a `numpy.random.RandomState`. By default numpy's global state.

    Raises:
        SettingError: For an invalid argument.

    Examples:
        >>> from whyso.compat.lime.lime_image import LimeImageExplainer
        >>> LimeImageExplainer(feature_selection="lasso_path", random_state=0).feature_selection
        'lasso_path'
    """

    def __init__(
        self,
        kernel_width: float = 0.25,
        kernel: Callable[..., Any] | None = None,
        verbose: bool = False,
        feature_selection: str = "auto",
        random_state: Any = None,
    ) -> None:
        advice = "An image explainer takes no class_names: its labels are columns of scores."
        kernel_fn = _arguments.bind_kernel(kernel, _arguments.check_width(kernel_width, advice))
        self.random_state = _arguments.as_random_state(random_state)
        self.feature_selection = feature_selection
        self.base = LimeBase(kernel_fn, verbose, self.random_state)

    def explain_instance(
        self,
        image: Pixels,
        classifier_fn: Callable[[Pixels], Any],
        labels: Iterable[int] = (1,),
        hide_color: Any = None,
        top_labels: int | None = 5,
        num_features: int = 100_000,
        num_samples: int = 1000,
        batch_size: int = 10,
        segmentation_fn: Callable[[Pixels], Any] | None = None,
        distance_metric: Any = "cosine",
        model_regressor: Any = None,
        random_seed: int | None = None,
    ) -> ImageExplanation:
        """Explain a classifier's scores for one image.

        Args:
            image: An array of (height, width, 3). One of (height, width) gets three equal channels.
            classifier_fn: A function from an array of images to one row of scores for each.
            labels: The columns of scores to explain, if `top_labels` is None.
            hide_color: What a hidden segment is painted with. By default its own mean colour.
            top_labels: How many of the highest columns to explain.
            num_features: The most segments to give weights for.
            num_samples: The number of edits to draw, the untouched image included.
            batch_size: How many images `classifier_fn` gets at once.
            segmentation_fn: A function from the image to the number of each pixel's segment, from
                0 up. By default scikit-image's quickshift.
            distance_metric: How edits are compared to the image, as scikit-learn names it.
            model_regressor: A linear scikit-learn regressor. By default, ridge regression.
            random_seed: lime's seed for quickshift, which scikit-image no longer takes by this
                name. If it is None, a number is drawn from `random_state` in its place.

        Returns:
            The weights for each explained label.

        Raises:
            InputError: If the image cannot be segmented, or the map of segments does not fit it.
            SettingError: For a column that does not exist, or another invalid argument.
            ModelError: If `classifier_fn` fails, or returns anything but scores.

        Examples:
            >>> import numpy as np
            >>> from whyso.compat.lime.lime_image import LimeImageExplainer
            >>> def predict(images):
            ...     corner = images[:, 0, 0].mean(axis=1)
            ...     return np.column_stack([1 - corner, corner])
            >>> explanation = LimeImageExplainer(random_state=0).explain_instance(
            ...     np.ones((2, 2, 3)), predict, hide_color=0,
            ...     segmentation_fn=lambda image: np.array([[0, 1], [2, 3]]),
            ... )
            >>> explanation.get_image_and_mask(1, num_features=1)[1].tolist()
            [[1, 0], [0, 0]]
        """
        check_classifier(classifier_fn, "an array of images")
        _arguments.check_selection(self.feature_selection, num_features)
        top = _arguments.check_top_labels(top_labels)
        check_count("num_samples", num_samples, least=1)
        pixels = _pixels.check_image(image)
        if random_seed is None:
            random_seed = self.random_state.randint(1000)
        if segmentation_fn is None:
            segments = _pixels.default_segments(pixels, random_seed, num_samples)
        else:
            segments = _pixels.custom_segments(pixels, segmentation_fn)
        segments = _pixels.check_segments(segments, pixels)
        painted = _pixels.paint_over(pixels, segments, hide_color)
        try:
            masks, scores = self.data_labels(
                pixels, painted, segments, classifier_fn, num_samples, batch_size=batch_size
            )
        except ModelError as error:
            if image.ndim > 2 or error.__cause__ is None:
                raise
            raise ModelError(
                f"{error} As in lime, the grey image was given three equal channels: for a model "
                "of grey images, use images[..., 0] in classifier_fn."
            ) from error.__cause__
        distances = _arguments.distances_to_first(masks, distance_metric)
        result = ImageExplanation(pixels, segments)
        options = {"feature_selection": self.feature_selection, "model_regressor": model_regressor}
        fit_labels(
            result, self.base, (masks, scores, distances), labels, top, num_features, options
        )
        return result

    def data_labels(
        self,
        image: Pixels,
        fudged_image: Pixels,
        segments: Pixels,
        classifier_fn: Callable[[Pixels], Any],
        num_samples: int,
        batch_size: int = 10,
    ) -> tuple[NDArray[np.integer], Scores]:
        """Hide random segments of an image, and score the edits. One batch is held at a time.

        Args:
            image: The image.
            fudged_image: An image of the same shape, from which hidden segments take their pixels.
            segments: The number of each pixel's segment, from 0 up.
            classifier_fn: A function from an array of images to one row of scores for each.
            num_samples: The number of edits. The first is the untouched image.
            batch_size: How many images `classifier_fn` gets at once.

        Returns:
            The masks, of (edits, segments), in which 0 hides; and the scores, of (edits, classes).

        Raises:
            InputError: If `segments` or `fudged_image` does not fit the image.
            SettingError: If `num_samples` or `batch_size` is not a whole number from 1 up.
            ModelError: If `classifier_fn` fails, or returns anything but scores.

        Examples:
            >>> import numpy as np
            >>> from whyso.compat.lime.lime_image import LimeImageExplainer
            >>> image, segments = np.ones((1, 2, 3)), np.array([[0, 1]])
            >>> masks, scores = LimeImageExplainer(random_state=0).data_labels(
            ...     image, 0 * image, segments, lambda images: images[:, 0, :, 0], 3
            ... )
            >>> masks.tolist(), (scores == masks).all().item()
            ([[1, 1], [1, 0], [1, 1]], True)
        """
        check_classifier(classifier_fn, "an array of images")
        count = check_count("num_samples", num_samples, least=1)
        step = check_count("batch_size", batch_size, least=1)
        if np.shape(fudged_image) != image.shape:
            raise InputError(
                f"fudged_image must be shaped {image.shape}, as the image is, not "
                f"{np.shape(fudged_image)}."
            )
        feature_of_pixel, features = _pixels.features_of(_pixels.check_segments(segments, image))
        masks = self.random_state.randint(0, 2, (count, features))
        masks[0] = 1
        painted = np.asarray(fudged_image).astype(image.dtype, copy=False)
        channels = (1,) * (image.ndim - feature_of_pixel.ndim)
        feature_of_pixel = feature_of_pixel.reshape(*feature_of_pixel.shape, *channels)

        def edit(mask: NDArray[np.integer]) -> Any:
            # The last place, which -1 picks, keeps the pixels that have no feature.
            kept = np.append(mask != 0, True)[feature_of_pixel]
            return np.ascontiguousarray(np.where(kept, image, painted))

        progress = new_progress()
        runner = Runner(ImageModel(classifier_fn, step), RunContext(progress=progress))
        with progress.step("Explaining", "images"):
            progress.expect(count)
            batches = ([*map(edit, masks[at : at + step])] for at in range(0, count, step))
            # Repeated edits are scored too, since an image model's batch size may be fixed.
            return masks, np.concatenate([*map(runner.rerun, batches)])
