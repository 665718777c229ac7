"""Printing a command's result, and saving it to files."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from whyso.cli.messages import print_note
from whyso.cli.reads import ReadWatcher
from whyso.core.errors import Error, FileError, SettingError, unknown_choice
from whyso.core.files import check_writable, write_bytes
from whyso.core.protection import refuse_overwrite
from whyso.views.formats import Views, check_theme_and_format, format_of


def format_choices(views: Views) -> tuple[str, ...]:
    """Return the values of --format for one kind of result."""
    return ("terminal", *(name for name in views.formats if name != "txt"))


@dataclass(frozen=True)
class Destination:
    """Where a result goes, checked before the run so that no work is lost to a mistake.

    Attributes:
        views: The ways to show this kind of result.
        files: The format of each file to write.
        printed: The format for standard output, or None to print nothing.
        theme: The colours of a page or a picture.
        reads: Records which of `files` the run reads. Those are not replaced.
    """

    views: Views
    files: dict[Path, str]
    printed: str | None
    theme: str
    reads: ReadWatcher

    @classmethod
    def of(
        cls,
        views: Views,
        format: str | None,
        out: list[Path] | None,
        theme: str,
        *inputs: Path | None,
    ) -> "Destination":
        """Check --format, --out and --theme. `inputs` are what the run is known to read."""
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
        if printed in ("png", "npz") and sys.stdout.isatty():
            raise SettingError(
                f"A terminal cannot show {printed.upper()}. Add --out why.{printed}."
            )
        return cls(views, files, printed, theme, ReadWatcher(files))

    def write(self, result: object) -> None:
        """Save the files and then print, so that a closed pipe does not cost the files."""
        failure: Error | None = None
        was_read = [*self.reads.opened]
        for path, format in self.files.items():
            try:
                refuse_overwrite([path], was_read)
                write_bytes(path, self.views.render(result, format, self.theme))
                print_note(f"saved {path}")
            except (FileError, SettingError) as error:
                failure = error
        self._print(result)
        if failure:
            raise failure

    def _print(self, result: object) -> None:
        try:
            if self.printed == "txt":
                print(self.views.for_stdout(result))
            elif self.printed:
                sys.stdout.buffer.write(self.views.render(result, self.printed, self.theme))
            sys.stdout.flush()
        except OSError as error:
            # Otherwise Python would flush again as it exits, and report the same error.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise FileError(f"Cannot print the result: {error.strerror}. Use --out.") from None
