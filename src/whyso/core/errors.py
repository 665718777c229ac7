"""Errors that a user can cause. Each message names the cause and the way out."""

from collections.abc import Iterable
from importlib.util import find_spec


class Error(Exception):
    """The base of every error that a user can cause."""


class InputError(Error, ValueError):
    """This input cannot be explained."""


class SettingError(Error, ValueError):
    """An argument is wrong, whatever the input."""


class BudgetError(Error, ValueError):
    """The budget is too small to say anything about this input."""


class ModelError(Error):
    """The model cannot be loaded, failed, or gave an answer that cannot be used."""


class FileError(Error):
    """A file cannot be read or written."""


class Cancelled(Error):
    """The caller asked for the work to stop."""


def quote(value: object, limit: int = 80) -> str:
    """Quote a value for a message: on one line, short, with control characters escaped."""
    text = " ".join(line.strip() for line in repr(value).splitlines())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def quote_all(values: Iterable[object], limit: int = 30) -> str:
    """Quote the choices that a user has."""
    quoted = [quote(value) for value in values]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def cause(error: BaseException) -> str:
    """Another library's exception, cut to one line."""
    lines = str(error).strip().splitlines()
    name = type(error).__name__
    if not lines:
        return name
    first = lines[0][:240].rstrip(". ")
    shown = "".join(each if each.isprintable() else repr(each)[1:-1] for each in first)
    return f"{name}: {shown}"


def unknown_choice(what: str, value: object, choices: Iterable[object]) -> SettingError:
    """The error for a name that is not among the choices."""
    return SettingError(f"There is no {what} {quote(value)}. Choose from: {quote_all(choices)}.")


def require(extra: str, purpose: str, *modules: str) -> None:
    """Raise, with the install command, unless the modules of an optional extra are there."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise Error(
            f'{purpose} needs {" and ".join(missing)}. Run: pip install "whyso[{extra}]" '
            f'(in a clone of whyso: pip install ".[{extra}]").'
        )
