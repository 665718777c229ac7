"""The errors that a user can cause, and helpers for their messages."""

from collections.abc import Iterable
from importlib.util import find_spec


class Error(Exception):
    """The base of every error that a user can cause. It names the cause and the way out."""


class InputError(Error, ValueError):
    """An input, or some data, cannot be explained or read."""


class SettingError(Error, ValueError):
    """An argument has a value that is wrong for any input."""


class BudgetError(Error, ValueError):
    """The budget is too small for the method on this input."""


class ModelError(Error):
    """The model cannot be loaded, has failed, or gave scores that cannot be used."""


class FileError(Error):
    """A file cannot be read or written."""


class Cancelled(Error):
    """The caller cancelled the run."""


def quote(value: object, limit: int = 80) -> str:
    """Quote a value for a message: on one line, short, and with control characters escaped."""
    text = " ".join(line.strip() for line in repr(value).splitlines())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def quote_all(values: Iterable[object], limit: int = 30) -> str:
    """Quote several values for a message, and count those past the limit."""
    quoted = [quote(value) for value in values]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def cause(error: BaseException) -> str:
    """Summarise another library's exception on one line, for a message."""
    lines = str(error).strip().splitlines()
    name = type(error).__name__
    if not lines:
        return name
    first = lines[0][:240].rstrip(". ")
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in first)
    return f"{name}: {shown}"


def unknown_choice(what: str, value: object, choices: Iterable[object]) -> SettingError:
    """Return the error for a name that is not among the choices."""
    return SettingError(f"There is no {what} {quote(value)}. Choose from: {quote_all(choices)}.")


def require(extra: str, purpose: str, *modules: str) -> None:
    """Raise an `Error` with the install command, unless these optional modules are installed."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise Error(
            f'{purpose} needs {" and ".join(missing)}. Run: pip install "whyso[{extra}]" '
            f'(in a clone of whyso: pip install ".[{extra}]").'
        )
