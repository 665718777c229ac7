"""The options that list poor reasons: what a decision should not depend on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import whyso
from whyso.cli.commands import option_field, option_group


@dataclass(frozen=True)
class PoorReasonFlags:
    """The poor reasons of a command, as they were typed."""

    poor_word: Sequence[str] | None = option_field(
        "WORD", "Test whether removing this word or phrase changes the decision.", multiple=True
    )
    poor_file: Sequence[Path] | None = option_field(
        "FILE", "Test each word or phrase in this file as a --poor-word.", type=Path, multiple=True
    )
    poor_pattern: Sequence[str] | None = option_field(
        "REGEX", "Test whether removing what this matches changes the decision.", multiple=True
    )
    poor_field: Sequence[str] | None = option_field(
        "NAME", "Test whether leaving out this whole field changes the decision.", multiple=True
    )
    poor_group: Sequence[str] | None = option_field(
        "A,B", "Test whether swapping words such as he,she changes the decision.", multiple=True
    )

    def reasons(self) -> "whyso.PoorReasons | None":
        """Read the files, and return all the poor reasons, or None if there are none."""
        from whyso.data.reason_files import read_reason_file

        words = [*(self.poor_word or ())]
        for file in self.poor_file or ():
            words += read_reason_file(file)
        patterns, fields = self.poor_pattern or (), self.poor_field or ()
        groups = [whyso.PoorReasons(groups=group).groups[0] for group in self.poor_group or ()]
        if not (words or patterns or fields or groups):
            return None
        return whyso.PoorReasons(words=words, patterns=patterns, fields=fields, groups=groups)


poor_reason_options = option_group(
    PoorReasonFlags, "Poor reasons, which a decision should not depend on"
)
