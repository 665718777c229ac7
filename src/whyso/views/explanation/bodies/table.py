"""The table from each kind of body to the class that says how it is shown."""

from whyso.core import bodies
from whyso.core.explanation import Explanation
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.bodies.internals import InternalsView
from whyso.views.explanation.bodies.outlines import AccountView, RulesView, TreeView
from whyso.views.explanation.bodies.pairs import PairsView
from whyso.views.explanation.bodies.selections import (
    AnchorView,
    CounterfactualView,
    SufficientView,
)
from whyso.views.explanation.bodies.weights import WeightsView

BODY_VIEWS: dict[type, type[BodyView]] = {
    bodies.Weights: WeightsView,
    bodies.TreeBody: TreeView,
    bodies.RulesBody: RulesView,
    bodies.AccountBody: AccountView,
    bodies.InternalsBody: InternalsView,
    bodies.PairsBody: PairsView,
    bodies.AnchorBody: AnchorView,
    bodies.CounterfactualBody: CounterfactualView,
    bodies.SufficientBody: SufficientView,
}


def body_view(why: Explanation) -> BodyView:
    """Return the view of an explanation's body."""
    return BODY_VIEWS[type(why.body)](why)


def feature_strengths(why: Explanation) -> list[float]:
    """Return how strongly each word or region is coloured, from -1 to 1."""
    return body_view(why).strengths()
