"""An explanation's input with its features coloured."""

from whyso.core.explanation import Explanation
from whyso.views.explanation.bodies.table import body_view
from whyso.views.passage import Passage


def input_passages(why: Explanation, strengths: list[float]) -> list[Passage]:
    """Return every field of the input, coloured by these strengths."""
    return body_view(why).passages(strengths)
