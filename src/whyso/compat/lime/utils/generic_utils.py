"""The replacement for `lime.utils.generic_utils`."""

import inspect
from typing import Any

__all__ = ["has_arg"]


def has_arg(fn: Any, arg_name: str) -> bool:
    """Tell whether a callable has an argument that can be given by this name.

    Args:
        fn: The callable.
        arg_name: The name. One that only `**kwargs` would take does not count.

    Returns:
        Whether it has. A built-in function with no signature has none.

    Raises:
        TypeError: If `fn` is not callable.

    Examples:
        >>> from whyso.compat.lime.utils.generic_utils import has_arg
        >>> has_arg(sorted, "key"), has_arg(sorted, "iterable")
        (True, False)
    """
    try:
        found = inspect.signature(fn).parameters.get(arg_name)
    except ValueError:
        return False
    return found is not None and found.kind in (found.POSITIONAL_OR_KEYWORD, found.KEYWORD_ONLY)
