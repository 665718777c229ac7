"""Quick drafts of an explanation, for someone who is watching it being made."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from whyso.core.model import ModelInfo
from whyso.core.records import ResultWarning
from whyso.core.segments import Segments
from whyso.methods.base import AnyMethod, Method
from whyso.methods.execute import Outcome
from whyso.methods.occlusion import Occlusion

_FEW_FEATURES = 40
_PARTS = 4  # Of a long text, in its draft.


def draft_settings(method: AnyMethod, segments: Segments, info: ModelInfo) -> dict[str, Any] | None:
    """Return the changes that make an `Explainer` quick, or None where a draft is not worth it."""
    cost, count = method.cost(len(segments)), len(segments)
    slow = cost.by_masks and (
        count > _FEW_FEATURES or min(cost.default, cost.complete) > 4 * cost.least
    )
    if not (isinstance(method, Method) and slow) or info.runtime.cheap or info.runtime.remote:
        return None
    if count <= _FEW_FEATURES:
        return {"budget": cost.least}
    if len(segments.document.names) > 1 or any(len(f.spans) != 1 for f in segments.features):
        return None
    # Each edit of a long text is costly, so only a few large parts are weighed.
    spans = [feature.spans[0] for feature in segments.features]
    cuts = np.linspace(0, count, _PARTS + 1).astype(int).tolist()
    parts = [(spans[first][0], spans[end - 1][1]) for first, end in pairwise(cuts)]
    return {"method": Occlusion(), "unit": parts, "budget": _PARTS + 1}


def as_draft(outcome: Outcome) -> Outcome:
    """Add a warning that this is a draft, since it may be saved."""
    notice = ResultWarning("draft", "This is a rough draft, from a part of the edits.")
    return replace(outcome, warnings=(*dict.fromkeys([*outcome.warnings, notice]),))
