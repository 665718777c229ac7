"""Where a command's result goes."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from whyso.cli.messages import tell
from whyso.core.errors import FileError, SettingError, unknown
from whyso.core.files import check_writable, expand, write_bytes
from whyso.views.formats import Views, check_view, format_of


def choices(kind: Views) -> tuple[str, ...]:
    """What --format takes for this kind of result."""
    return ("terminal", *(name for name in kind.formats if name != "txt"))


@dataclass(frozen=True)
class Destination:
    """Checked when it is made, so that no work is lost to a mistake in it."""

    kind: Views
    files: dict[Path, str]
    printed: str | None
    theme: str

    @classmethod
    def of(
        cls, kind: Views, format: str | None, out: list[Path], theme: str, *sources: Path | None
    ) -> "Destination":
        """With files, the format is theirs, and by default comes from their names."""
        if format not in (None, *choices(kind)):
            raise unknown(f"format, for {kind.noun},", format, choices(kind))
        wanted = "txt" if format == "terminal" else format
        files = {path: wanted or format_of(path, kind.formats, kind.noun) for path in out}
        for path, chosen in files.items():
            if path.suffix.lower()[1:] in set(kind.formats) - {
                "txt" if chosen == "text" else chosen,
                chosen,
            }:
                raise SettingError(
                    f"--format {format} does not match the name {path.name!r}. Leave it out."
                )
            check_writable(path)
            for source in filter(None, sources):
                with suppress(OSError):
                    if expand(path).samefile(expand(source)):
                        raise SettingError(
                            f"--out would replace the input {path.name!r}. Rename it."
                        )
        printed = None if files and format else wanted or "txt"
        for chosen in (*files.values(), printed or "txt"):
            check_view(chosen, theme)
        if printed in ("png", "npz") and sys.stdout.isatty():
            raise SettingError(
                f"A terminal cannot show {printed.upper()}. Add --out why.{printed}."
            )
        return cls(kind, files, printed, theme)

    def send(self, result: object) -> None:
        """Write the files first: a closed pipe must not cost them."""
        failure = None
        for path, chosen in self.files.items():
            try:
                write_bytes(path, self.kind.render(result, chosen, self.theme))
                tell(f"saved {path}")
            except FileError as error:
                failure = error
        self._print(result)
        if failure:
            raise failure

    def _print(self, result: object) -> None:
        try:
            if self.printed == "txt":
                print(self.kind.for_stdout(result))
            elif self.printed:
                sys.stdout.buffer.write(self.kind.render(result, self.printed, self.theme))
            sys.stdout.flush()
        except OSError as error:
            # Or Python would try again, and complain, as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):
                raise FileError(f"Cannot print the result: {error.strerror}. Use --out.") from None
