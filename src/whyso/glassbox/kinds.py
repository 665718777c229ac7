"""The table of the four kinds of glass box, with their names and sizes."""

from dataclasses import dataclass

from whyso.core.errors import SettingError, unknown_choice
from whyso.core.settings import check_count
from whyso.formatting import counted


@dataclass(frozen=True)
class KindInfo:
    """What is fixed for one kind of glass box."""

    noun: str  # What a report calls such a model.
    unit: str  # What its size counts.
    default_size: int
    max_size: int
    compared_sizes: tuple[int, ...]  # Those that `size_up` trains by default.


KINDS = {
    "linear": KindInfo("linear model", "word", 100, 100_000, (5, 20, 100, 500, 2_000)),
    "tree": KindInfo("tree", "test", 15, 300, (2, 5, 15, 50, 150)),
    "rules": KindInfo("falling rule list", "rule", 15, 300, (2, 5, 15, 50, 150)),
    "automaton": KindInfo("automaton", "arc", 100, 2_000, (5, 20, 100, 500)),
}


def kind_info(kind: object) -> KindInfo:
    """Look a kind up by the name that the user gave, or raise a `SettingError`."""
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown_choice("kind", kind, KINDS)
    return KINDS[kind]


def check_size(kind: str, size: object) -> int:
    """Return a size that is valid for this kind. None stands for its default."""
    info = kind_info(kind)
    size = info.default_size if size is None else check_count("size", size, least=1)
    if size > info.max_size:
        raise SettingError(f"The size of the kind {kind!r} is at most {info.max_size:,}. Lower it.")
    return size


def describe_size(kind: str, size: int) -> str:
    """Return a phrase such as "a tree of 15 tests"."""
    article = "an" if kind == "automaton" else "a"
    return f"{article} {KINDS[kind].noun} of {counted(size, KINDS[kind].unit)}"
