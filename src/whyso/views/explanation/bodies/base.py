"""What the report, the table and the notice ask of an explanation's body."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from whyso.core.explanation import Explanation
from whyso.core.records import Evidence, Feature
from whyso.views.blocks import Block
from whyso.views.explanation.edits import MAX_EDIT_NAMES
from whyso.views.explanation.names import feature_noun, rival_name, target_name


class BodyView(ABC):
    """Everything that is said of one explanation and depends on its kind of body.

    Attributes:
        target, rival: The names of the labels. `rival` is "" where there is none.
        noun: What one feature is.
        scale: What a weight measures, where there are weights.
        replacements: The text that is shown in place of some features, as a diff.
        size_noun: What the size of the surrogate counts.
    """

    scale: str | None = None
    size_noun = "features"

    def __init__(self, why: Explanation) -> None:
        self.why = why
        self.body: Any = why.body
        self.target, self.rival, self.noun = target_name(why), rival_name(why), feature_noun(why)
        self.replacements: Mapping[int, str] = {}

    # The report.

    @abstractmethod
    def question(self) -> str:
        """Return the title."""

    @abstractmethod
    def strengths(self) -> list[float]:
        """Return how strongly each word or region is coloured, from -1 to 1."""

    @abstractmethod
    def legend(self) -> tuple[str, str]:
        """Return what the positive and the negative colour mean."""

    @abstractmethod
    def named_features(self) -> list[int]:
        """Return the features that the body's own blocks name."""

    @abstractmethod
    def main_blocks(self) -> Iterable[Block]:
        """Return what was found, which stands beside the verdict."""

    @abstractmethod
    def in_brief(self) -> str:
        """Return what was found in one line, for a comparison."""

    def wide_blocks(self) -> Iterable[Block]:
        """Return what needs the whole width, above the main blocks."""
        return ()

    def output_blocks(self) -> Iterable[Block]:
        """Return what is known of each word of a generated text."""
        return ()

    def tooltips(self) -> dict[int, str]:
        """Return the text that hovering over each feature shows."""
        return {}

    def names_kept_features(self, edit: Evidence, kept: int) -> bool:
        """Return whether an edit is told by what it kept, and not by what it left out."""
        return len(edit.removed) > max(MAX_EDIT_NAMES, kept)

    # The table.

    @abstractmethod
    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each feature, in reading order."""

    @abstractmethod
    def meaning_of_rows(self) -> str:
        """Return how to read the rows."""

    def outline_text(self) -> str:
        """Return the tree, the rules or the model's working as plain text, if there is one."""
        return ""

    # Everyday words.

    @abstractmethod
    def named_reasons(self) -> list[int]:
        """Return the features that `plain_reasons` names, the most important first."""

    @abstractmethod
    def changed_features(self) -> list[int]:
        """Return the features of the change that `plain_change` tells of, if it flipped."""

    @abstractmethod
    def plain_reasons(self) -> str:
        """Return the main reasons, unless they failed their checks."""

    @abstractmethod
    def plain_change(self) -> str:
        """Return what would have changed the answer, as far as that was really run."""

    @abstractmethod
    def plain_sureness(self) -> str:
        """Return how far to believe the reasons."""

    def plain_legend(self) -> tuple[str, str]:
        """Return what the two colours mean in the notice."""
        return "named below", ""


def feature_row(feature: Feature, **figures: Any) -> dict[str, Any]:
    """Return a feature's text, these columns, and where the feature lies."""
    box = {"box": feature.region.box} if feature.region else {}
    return {"text": feature.text, **figures, "field": feature.field, "spans": feature.spans, **box}
