import whyso
from tests.libraries import TEXT
from tests.tiny import assert_own_scores
from whyso.plugins import check_model


def assert_scored_as(source, own, given=TEXT, tolerance=1e-5, **options):
    """The model conforms, and each score of an explanation is that of `own`. Gives the latter."""
    model = whyso.model(source, **options)
    check_model(model, given)
    why = whyso.explain(model, given, method="occlusion")
    assert_own_scores(why, own, tolerance)
    return why


def unread(why):
    return [field.value[start:end].strip() for field in why.fields for start, end in field.unread]


class Trap:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")
