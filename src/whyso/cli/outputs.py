"""Where a command's result goes."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from whyso.cli.messages import tell
from whyso.cli.reads import ReadWatcher
from whyso.core.errors import Error, FileError, SettingError, unknown_choice
from whyso.core.files import check_writable, write_bytes
from whyso.core.protection import refuse_overwrite
from whyso.models.files import SCRIPT
from whyso.views.formats import Views, check_view, format_of


def model_files(*names: str | Iterable[str] | None) -> list[Path]:
    """The files and folders behind the values of --model, or of an option like it."""
    flat = [name for each in names if each for name in ([each] if isinstance(each, str) else each)]
    paths = [(script[1] if (script := SCRIPT.fullmatch(name)) else name) for name in flat]
    return [Path(path) for path in paths if os.path.exists(os.path.expanduser(path))]  # noqa: PTH110, PTH111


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
    reads: ReadWatcher

    @classmethod
    def of(
        cls, kind: Views, format: str | None, out: list[Path], theme: str, *sources: Path | None
    ) -> "Destination":
        """With files, the format is theirs, and by default comes from their names.

        `sources` are the files and folders that the run is known to read.
        """
        if format not in (None, *choices(kind)):
            raise unknown_choice(f"format, for {kind.noun},", format, choices(kind))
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
        refuse_overwrite(files, sources)
        printed = None if files and format else wanted or "txt"
        for chosen in (*files.values(), printed or "txt"):
            check_view(chosen, theme)
        if printed in ("png", "npz") and sys.stdout.isatty():
            raise SettingError(
                f"A terminal cannot show {printed.upper()}. Add --out why.{printed}."
            )
        return cls(kind, files, printed, theme, ReadWatcher(files))

    def send(self, result: object) -> None:
        """Write the files first: a closed pipe must not cost them."""
        failure: Error | None = None
        was_read = [*self.reads.opened]
        for path, chosen in self.files.items():
            try:
                refuse_overwrite([path], was_read)
                write_bytes(path, self.kind.render(result, chosen, self.theme))
                tell(f"saved {path}")
            except (FileError, SettingError) as error:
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
