"""The options that list poor reasons."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import whyso
from whyso.cli.options import option


@dataclass(frozen=True)
class PoorOptions:
    HEADING: ClassVar[str] = "What should not decide (each can be repeated)"

    poor_word: Annotated[list[str] | None, option("WORD", "A word or a phrase.")] = None
    poor_file: Annotated[list[Path] | None, option("FILE", "A list of such words.")] = None
    poor_pattern: Annotated[list[str] | None, option("REGEX", "A pattern.")] = None
    poor_field: Annotated[list[str] | None, option("NAME", "A whole field.")] = None
    poor_group: Annotated[
        list[str] | None, option("A,B", "Words to swap for each other, as in he,she.")
    ] = None

    def reasons(self) -> "whyso.PoorReasons | None":
        from whyso.data.words import read_words

        filed = [word for file in self.poor_file or () for word in read_words(file)]
        words = [*(self.poor_word or ()), *filed]
        patterns, fields = self.poor_pattern or (), self.poor_field or ()
        groups = [whyso.PoorReasons(groups=group).groups[0] for group in self.poor_group or ()]
        if not (words or patterns or fields or groups):
            return None
        return whyso.PoorReasons(words=words, patterns=patterns, fields=fields, groups=groups)
