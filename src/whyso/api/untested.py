"""The fields of an input that no edit can change."""

from collections.abc import Iterator

from whyso.core.errors import brief, listing
from whyso.core.records import Notice
from whyso.core.segments import Segments


def untested_fields(segments: Segments) -> Iterator[Notice]:
    """A warning for the fields that hold their own stand-in, and so got no weight."""
    document = segments.document
    covered = {feature.field for feature in (*segments.features, *segments.fixed)}
    names = [
        name
        for name in document.names
        if name not in covered and name not in segments.layouts and not segments.picture
    ]
    if names:
        yield Notice(
            "untested",
            f"Not tested: {listing(names)}. A field that already holds its stand-in cannot be left "
            f"out, so it has no weight, though it may decide the answer. To test it, give another "
            f"stand-in, as in stand_ins={{{brief(names[0])}: ...}} or --stand-in.",
        )
