"""Where a command's result goes."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from whyso import views
from whyso.cli.messages import tell
from whyso.core.errors import FileError, SettingError
from whyso.core.files import check_writable, expand, write_bytes

if TYPE_CHECKING:
    from whyso.core.explanation import Explanation

FORMATS = ("terminal", *(name for name in views.FORMATS if name != "txt"))


@dataclass(frozen=True)
class Destination:
    """Checked when it is made, so that no work is lost to a mistake in it."""

    files: dict[Path, str]
    printed: str | None
    theme: str

    @classmethod
    def of(
        cls, format: str | None, out: list[Path], theme: str, source: Path | None
    ) -> "Destination":
        """With files, the format is theirs, and by default comes from their names."""
        wanted = "txt" if format == "terminal" else format
        files = {path: wanted or views.format_of(path) for path in out}
        for path, chosen in files.items():
            views.check_view(chosen, theme)
            if path.suffix.lower()[1:] in views.FORMATS and views.format_of(path) != chosen:
                raise SettingError(
                    f"--format {format} does not match the name {path.name!r}. Leave it out."
                )
            check_writable(path)
            with suppress(OSError):
                if source and expand(path).samefile(expand(source)):
                    raise SettingError(f"--out would replace the input {path.name!r}. Rename it.")
        printed = None if files and format else wanted or "txt"
        if printed:
            views.check_view(printed, theme)
        if printed == "png" and sys.stdout.isatty():
            raise SettingError("A terminal cannot show a PNG. Add --out why.png.")
        return cls(files, printed, theme)

    def send(self, why: "Explanation") -> None:
        """Write the files first: a closed pipe must not cost them."""
        failure = None
        for path, chosen in self.files.items():
            try:
                write_bytes(path, views.render(why, chosen, self.theme))
                tell(f"saved {path}")
            except FileError as error:
                failure = error
        self._print(why)
        if failure:
            raise failure

    def _print(self, why: "Explanation") -> None:
        try:
            if self.printed == "txt":
                print(why)
            elif self.printed:
                sys.stdout.buffer.write(views.render(why, self.printed, self.theme))
            sys.stdout.flush()
        except OSError as error:
            # Or Python would try again, and complain, as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise FileError(f"Cannot print the result: {error.strerror}. Use --out.") from None
