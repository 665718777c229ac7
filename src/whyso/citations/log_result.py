"""The result of `cite_log`, and its parts. These structs are a stored format."""

from collections.abc import Iterator
from typing import ClassVar, Literal

from msgspec import Struct

from whyso.citations.result import Citations, Claim, validate_citations
from whyso.core.records import Metric, Record, Share
from whyso.core.result import TabularResult


class LogEntry(Record, frozen=True):
    """One entry of a log: where it stands there, and its citations or why it has none."""

    place: str
    citations: Citations | None
    failure: str | None = None

    @property
    def statements(self) -> tuple[Claim, ...]:
        """The claims that count. The parts of a tool call do not."""
        return self.citations.claims if self.citations and not self.citations.is_call else ()


class CitationLog(TabularResult, Struct, frozen=True, kw_only=True):
    """The citations of each answer in a log, and the share of claims that are not grounded.

    `whyso.cite_log` returns it. Print it, show it in a notebook, or `save` it.

    Attributes:
        entries: Each with its `place` in the log, and its `citations` or its `failure`.
        ungrounded: The share of claims that are not grounded, as its `value`, with a 95% interval
            from `low` to `high`. None where there is no claim.
        limit: The largest share that passes, or None.

    Examples:
        >>> def model(prompts):
        ...     return ["It opened in 1967." if "1967" in each else "No idea." for each in prompts]
        >>> row = {"question": "When?", "sources": ["It opened in 1967."], "answer": "In 1999."}
        >>> found = whyso.cite_log(model, [row], entailment=None, limit=0.1)
        >>> found.ungrounded.value, found.passed
        (1.0, False)
    """

    _VIEWS: ClassVar[str] = "whyso.citations.report:CITATION_LOGS"

    format: Literal["whyso.citation_log"] = "whyso.citation_log"
    version: Literal[1] = 1
    entries: tuple[LogEntry, ...]
    ungrounded: Metric | None
    limit: Share | None

    @property
    def failures(self) -> tuple[LogEntry, ...]:
        """The entries that could not be cited."""
        return tuple(entry for entry in self.entries if entry.citations is None)

    @property
    def worst_case(self) -> float:
        """The share of ungrounded claims, if each failure had an average number, all so."""
        claims = [claim for entry in self.entries for claim in entry.statements]
        answers = sum(bool(entry.statements) for entry in self.entries)
        unknown = len(self.failures) * (len(claims) / answers if answers else 1)
        return (sum(not each.grounded for each in claims) + unknown) / (len(claims) + unknown or 1)

    @property
    def passed(self) -> bool:
        """Whether there is no limit, or there are claims and `worst_case` is within it."""
        return self.limit is None or (self.ungrounded is not None and self.worst_case <= self.limit)

    def __repr__(self) -> str:
        share = f"{self.ungrounded.value:.0%}" if self.ungrounded else "none"
        return f"<CitationLog of {len(self.entries):,} entries: {share} of the claims ungrounded>"


def validate_log(log: CitationLog) -> Iterator[str]:
    """Yield what is wrong with a loaded result, beyond what its types can tell."""
    if not log.entries:
        yield "it has no entries"
    for entry in log.entries:
        if (entry.citations is None) == (entry.failure is None):
            yield "an entry has both citations and a failure, or neither"
        yield from validate_citations(entry.citations) if entry.citations else ()
