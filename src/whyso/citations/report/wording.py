"""What the reports say of a claim."""

from whyso.citations.result import Citations, Claim, Source
from whyso.formatting import joined, one_line, percent
from whyso.views.blocks import Tag

_ORIGINS = {
    "sources": Tag("grounded", "passed"),
    "partly": Tag("partly unsourced", "doubtful"),
    "memory": Tag("from memory", "doubtful"),
    "unknown": Tag("unsourced", "doubtful"),
}
_RELATIONS = {
    "supports": ("passed", "supports it"),
    "contradicts": ("failed", "contradicts it"),
    "neither": ("not checked", "neither supports nor contradicts it"),
}


def tag_of(claim: Claim) -> Tag:
    """Return a claim's standing in a word or two. A contradiction goes before all else."""
    if claim.is_contradicted:
        return Tag("contradicted", "failed")
    return _ORIGINS[claim.origin]


def origin_text(found: Citations, claim: Claim) -> str:
    """Return where a claim comes from, as a sentence."""
    if claim.origin == "partly":
        words = joined([f"“{one_line(found.answer[a:b], 40)}”" for a, b in claim.unsourced])
        return f"Not grounded: it draws on the sources, but they do not account for {words}."
    return {
        "sources": "Grounded: the sources caused it.",
        "memory": "Not grounded: the model would say it without the sources.",
        "unknown": "Not grounded: the sources do not lead the model to it.",
    }[claim.origin]


def support_check(claim: Claim) -> list[tuple[str, str, str]]:
    """Return the entailment model's finding as the item of a checklist, where there is one."""
    if claim.support is None:
        return []
    status, verb = _RELATIONS[claim.support.relation]
    which = "cited" if claim.citations else "nearest"
    return [("support", status, f"the {which} text {verb} ({percent(claim.support.probability)})")]


def source_name(source: Source) -> str:
    """Return what a report calls a source."""
    key = f"source {source.key}" if isinstance(source.key, int) else source.key
    return one_line(f"{key}: {source.title}" if source.title else key, 90)
