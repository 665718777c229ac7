"""The table from each kind of body to the class that says how it is shown."""

from whyso.core import bodies
from whyso.core.explanation import Explanation
from whyso.views.explanation.bodies import selections, variants
from whyso.views.explanation.bodies.base import BodyView
from whyso.views.explanation.bodies.weights import WeightsView

BODY_VIEWS: dict[type, type[BodyView]] = {
    bodies.Weights: WeightsView,
    bodies.TreeBody: variants.TreeView,
    bodies.RulesBody: variants.RulesView,
    bodies.AccountBody: variants.AccountView,
    bodies.InternalsBody: variants.InternalsView,
    bodies.PairsBody: variants.PairsView,
    bodies.AnchorBody: selections.AnchorView,
    bodies.CounterfactualBody: selections.CounterfactualView,
    bodies.SufficientBody: selections.SufficientView,
}


def body_view(why: Explanation) -> BodyView:
    """Return the view of an explanation's body."""
    return BODY_VIEWS[type(why.body)](why)
