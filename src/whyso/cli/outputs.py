"""What a command writes: its result to standard output or to files, and notes to standard error."""

import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from whyso.core.errors import Error, FileError, SettingError, unknown_choice
from whyso.core.files import check_writable, expand, refuse_overwrite, write_bytes
from whyso.formatting import one_line
from whyso.views.formats import Views, check_theme_and_format, format_of


def print_note(message: str) -> None:
    """Print one line to standard error, without any control characters of the user's text."""
    print(f"whyso: {one_line(message, 2_000)}", file=sys.stderr)


def divert_prints() -> AbstractContextManager[object]:
    """Send what the user's own code prints to standard error, so that it is not in the result."""
    return redirect_stdout(sys.stderr)


def format_choices(views: Views) -> tuple[str, ...]:
    """Return the values of --format for one kind of result."""
    return ("terminal", *(name for name in views.formats if name != "txt"))


class Destination:
    """Where a result goes, checked before the run so that no work is lost to a mistake.

    It takes the values of --format, --out and --theme, and the paths that the run is known to read.

    Attributes:
        files: The format of each file to write.
        printed: The format for standard output, or None to print nothing.
    """

    def __init__(
        self,
        views: Views,
        format: str | None,
        out: list[Path] | None,
        theme: str,
        *inputs: Path | None,
    ) -> None:
        if format not in (None, *format_choices(views)):
            raise unknown_choice(f"format, for {views.noun},", format, format_choices(views))
        wanted = "txt" if format == "terminal" else format
        files = {path: wanted or format_of(path, views.formats, views.noun) for path in out or ()}
        for path, chosen in files.items():
            ending = path.suffix.lower().removeprefix(".")
            matches = ending == chosen or (ending, chosen) == ("txt", "text")
            if ending in views.formats and not matches:
                raise SettingError(
                    f"--format {format} does not match the name {path.name!r}. Leave it out."
                )
            check_writable(path)
        refuse_overwrite(files, inputs)
        printed = None if files and format else wanted or "txt"
        for chosen in (*files.values(), printed or "txt"):
            check_theme_and_format(chosen, theme)
        if printed in ("png", "npz", "xlsx") and sys.stdout.isatty():
            raise SettingError(
                f"A terminal cannot show {printed.upper()}. Add --out why.{printed}."
            )
        self.files, self.printed = files, printed
        self._views, self._theme = views, theme
        self._opened = _watch_reads(files)

    def write(self, result: object) -> None:
        """Save the files and then print, so that a closed pipe does not cost the files."""
        failure: Error | None = None
        was_read = [*self._opened]
        for path, format in self.files.items():
            try:
                refuse_overwrite([path], was_read)
                write_bytes(path, self._views.render(result, format, self._theme))
                print_note(f"saved {path}")
            except (FileError, SettingError) as error:
                failure = error
        self._print(result)
        if failure:
            raise failure

    def _print(self, result: object) -> None:
        try:
            if self.printed == "txt":
                print(self._views.for_stdout(result))
            elif self.printed:
                sys.stdout.buffer.write(self._views.render(result, self.printed, self._theme))
            sys.stdout.flush()
        except OSError as error:
            # Otherwise Python would flush again as it exits, and report the same error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise FileError(f"Cannot print the result: {error.strerror}. Use --out.") from None


def _watch_reads(paths: Iterable[Path]) -> list[Path]:
    """Return a list that gains each of these files that the process opens, under any name.

    A user's script can open any file, so the options alone do not tell all of a run's inputs.
    """
    watched = {path: expand(path).stat() for path in paths if expand(path).is_file()}
    opened: list[Path] = []

    def record(file: str | bytes | int) -> None:
        with suppress(OSError, ValueError):
            status = os.stat(file)  # noqa: PTH116 (it may be bytes or a descriptor)
            for path in watched:
                if os.path.samestat(watched[path], status) and path not in opened:
                    opened.append(path)

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            record(arguments[0])

    if watched:
        record(0)  # Standard input may come from one of them.
        sys.addaudithook(on_event)
    return opened
