"""Attention from the position that a classifier pools, as an explanation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from whyso.attention import kinds
from whyso.attention.kinds import KINDS_ACROSS_LAYERS, KINDS_MERGING_HEADS, HeadSelection
from whyso.core.bodies import Internals
from whyso.core.context import RunContext
from whyso.core.errors import SettingError
from whyso.core.game import Game
from whyso.core.internals import AttentionCapture, Part, SupportsAttention
from whyso.core.records import ResultWarning, Value
from whyso.core.runner import Runner
from whyso.core.types import Floats, Scale
from whyso.methods.base import Cost, Estimate
from whyso.methods.tokenwise import TokenToFeatureMap, require_capability

_SCALES: dict[str, Scale] = {
    "raw": "attention",
    "effective": "attention",
    "norm": "norm",
    "residual-norm": "norm",
}


@dataclass(frozen=True, kw_only=True)
class PooledAttention:
    """How much the position that a classifier pools attends to each feature, as an explanation.

    It needs a transformers classifier of text. The weights have no sign, and are the same for
    every label.

    Args:
        kind: "raw", "effective", "norm", "residual-norm", "rollout" or "alti".
        layers: The layers to average, as a number, several, or a string such as "0,2". By default
            the last, and all for "rollout" and "alti".
        heads: The heads to merge, in the same form. By default all.

    Raises:
        SettingError: If `kind` is unknown, `layers` or `heads` cannot be read, or `heads` is given
            for a kind that merges them all.

    Examples:
        >>> model = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
        >>> why = whyso.explain(model, "a great film", method=whyso.PooledAttention(layers=[4, 5]))
        >>> why.scale, why.inside.layers, why.inside.signed
        ('attention', (4, 5), False)
    """

    scale: ClassVar[str] = "auto"

    kind: str = "raw"
    layers: int | str | Iterable[int] | None = None
    heads: int | str | Iterable[int] | None = None

    def __post_init__(self) -> None:
        kinds.check_kind(self.kind)
        if self.heads is not None and self.kind in KINDS_MERGING_HEADS:
            raise SettingError(f"The kind {self.kind!r} merges all heads. Leave `heads` out.")
        for noun in ("layer", "head"):
            given = getattr(self, f"{noun}s")
            object.__setattr__(self, f"{noun}s", kinds.parse_indices(noun, given, None))

    @property
    def name(self) -> str:
        """The name that an explanation records."""
        return self.kind if self.kind in KINDS_ACROSS_LAYERS else f"{self.kind}-attention"

    def settings(self) -> dict[str, Value]:
        def written(numbers: object) -> str | None:
            return ",".join(map(str, numbers)) if isinstance(numbers, tuple) else None

        return {"kind": self.kind, "layers": written(self.layers), "heads": written(self.heads)}

    def cost(self, features: int) -> Cost:
        """Return the calls needed: the untouched input, and one pass that reads its attention."""
        return Cost(2, 2, 2, by_masks=False)

    def attribute(self, game: Game, run: RunContext, runner: Runner) -> Estimate:
        """Read the pooled position's attention, and sum it over each feature's tokens."""
        kind = self.kind
        model = require_capability(runner.model, SupportsAttention, self.name)  # type: ignore[type-abstract]
        with runner.charging(1):
            subject = model.attention_input(game.segments.document, game.target)
            layers = self.layers or (None if kind in KINDS_ACROSS_LAYERS else -1)
            part: Part = "cross" if "cross" in subject.shapes else "self"
            selection = HeadSelection(subject.shapes, part, layers, self.heads, merge=True)
            capture = subject.capture(selection.wanted(kind), kinds.capture_depth_for([kind]))
            pooled = subject.pooled()
        row, warnings = self._pooled_row(capture, selection, pooled)
        tokens = TokenToFeatureMap(capture.tokens, game.segments)
        return Estimate(
            _SCALES.get(kind, "share"),
            (game.target,),
            tokens.feature_weights(row)[None],
            stderr=None,
            stopped="complete",
            detail=Internals(
                signed=False,
                class_specific=False,
                elsewhere=tokens.uncovered_share(row),
                layers=selection.layers,
                pooled="all" if pooled.all() else "first" if pooled[0] else "last",
            ),
            warnings=warnings,
        )

    def _pooled_row(
        self, capture: AttentionCapture, selection: HeadSelection, pooled: Floats
    ) -> tuple[Floats, tuple[ResultWarning, ...]]:
        if self.kind in KINDS_ACROSS_LAYERS:
            shares = kinds.propagated_shares(self.kind, capture, selection)
            row, late = np.split(pooled @ shares, [len(capture.tokens)])
            # A classifier's decoder reads the input too, one step late, after a special token.
            return row + np.roll(late, -1) if len(late) else row, ()
        found = kinds.compute_map(self.kind, capture, selection)
        is_raw = found.null_size is not None and not found.null_size[:, :, pooled > 0].any()
        warnings = (kinds.equals_raw_warning(capture),) if is_raw else ()
        return pooled @ found.weights[:, 0].mean(axis=0), warnings
