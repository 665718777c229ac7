"""Running a list of conformance checks, and reporting all that fail."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from whyso.core.errors import Error

_Subject = TypeVar("_Subject")


class ConformanceError(Error, AssertionError):
    """A method or a model does not keep its protocol. The message lists each broken rule."""


def expect(condition: object, problem: str) -> None:
    """Fail the running check with `problem`, unless the condition holds."""
    if not condition:
        raise ConformanceError(problem)


def run_checks(name: str, checks: Iterable[Callable[[_Subject], None]], subject: _Subject) -> None:
    """Run every check, and raise one `ConformanceError` for those that fail.

    The first line of a check's docstring states its rule. The first exception is the error's
    cause, so that its traceback leads into the code at fault.
    """
    failures: dict[str, Exception] = {}  # By rule. A mistake that breaks several is listed once.
    for check in checks:
        try:
            check(subject)
        except Exception as error:
            if _describe(error) not in map(_describe, failures.values()):
                failures[(check.__doc__ or check.__name__).splitlines()[0]] = error
    if failures:
        lines = [f"- {rule}\n  {_describe(error)}" for rule, error in failures.items()]
        message = "\n".join([f"{name} breaks these rules:", *lines])
        raise ConformanceError(message) from next(iter(failures.values()))


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, ConformanceError) else f"{type(error).__name__}: {error}"
