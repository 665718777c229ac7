"""The result of every method."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from whyso.core.bodies import (
    Account,
    AccountBody,
    Body,
    Internals,
    InternalsBody,
    PairsBody,
    RulesBody,
    Selection,
    TradeoffPoint,
    TreeBody,
    Weights,
)
from whyso.core.document import Document, Form, as_given
from whyso.core.errors import Error, SettingError, quote, unknown_choice
from whyso.core.labels import same_label
from whyso.core.phrases import masks_without
from whyso.core.picture import Picture
from whyso.core.records import (
    Evidence,
    Feature,
    Field,
    ModelRecord,
    OutputText,
    RankedFeature,
    ReasonReport,
    ReasonTest,
    ResultWarning,
    RunRecord,
    Trust,
)
from whyso.core.result import TabularResult
from whyso.core.settings import check_count
from whyso.core.surrogates import LinearSurrogate, Surrogate
from whyso.core.types import Floats, Label, Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class FeaturePair(NamedTuple):
    """What two features add together, beyond the sum of what each adds alone."""

    first: RankedFeature
    second: RankedFeature
    weight: float
    stderr: float


class Explanation(TabularResult, Struct, frozen=True, kw_only=True):
    """What mattered to a model's answer, with the evidence and a verdict on how far to believe it.

    It holds plain data only, never the model.
    """

    _VIEWS: ClassVar[str] = "whyso.views.kinds:EXPLANATIONS"

    format: Literal["whyso.explanation"] = "whyso.explanation"
    version: Literal[1] = 1
    form: Form
    fields: tuple[Field, ...]
    features: tuple[Feature, ...]
    labels: tuple[Label, ...]
    scores: tuple[float, ...]
    targets: tuple[Label, ...]
    target: Label
    versus: Label | None
    body: Body
    evidence: tuple[Evidence, ...]
    trust: Trust
    warnings: tuple[ResultWarning, ...]
    calls: int
    model: ModelRecord
    run: RunRecord
    image: Picture | None = None
    poor_reasons: ReasonReport | None = None
    output: OutputText | None = None  # Then `targets` are its words, and `target` is all of it.
    span: Feature | None = None  # The entity or the answer that is explained.

    @property
    def input(self) -> Any:
        """The input, in the form in which it was given. Of an image, only its name."""
        return as_given(self._document().input)

    @property
    def prediction(self) -> dict[Label, float]:
        """The model's own score for each label, on the untouched input."""
        return dict(zip(self.labels, self.scores, strict=True))

    @property
    def scale(self) -> Scale:
        """What a weight measures."""
        return self._weighed().scale

    @property
    def values(self) -> Floats:
        """The weights for every target: (targets, features)."""
        return np.array(self._weighed().values[: len(self.targets)])

    @property
    def weights(self) -> Floats:
        """One weight per feature. Positive supports `target`."""
        return np.array(self._weighed().values[self._row()])

    @property
    def stderr(self) -> Floats | None:
        """The sampling error of each weight, or None for a method that does not sample."""
        table = self._weighed().stderr
        return None if table is None else np.array(table[self._row()])

    def top(self, k: int = 10) -> list[RankedFeature]:
        """The k features with the largest weights, of either sign, largest first."""
        k = check_count("k", k, least=0)
        weights, stderr = self.weights, self.stderr
        ranked = []
        for index in np.argsort(-np.abs(weights), kind="stable")[:k].tolist():
            error = None if stderr is None else float(stderr[index])
            weight = float(weights[index])
            own = asdict(self.features[index])
            ranked.append(RankedFeature(**own, index=index, weight=weight, stderr=error))
        return ranked

    @property
    def pairs(self) -> list[FeaturePair] | None:
        """For interactions: the pairs that act together on `target`, strongest first."""
        if not isinstance(self.body, PairsBody):
            return None
        ranked = {each.index: each for each in self.top(len(self.features))}
        return [
            FeaturePair(ranked[pair.first], ranked[pair.second], pair.weight, pair.stderr)
            for pair in self.body.pairs
        ]

    @property
    def chosen(self) -> tuple[Feature, ...] | None:
        """The features of an anchor, a counterfactual or a sufficient set, if one was found."""
        if not isinstance(self.body, Selection) or self.body.chosen is None:
            return None
        return tuple(self.features[index] for index in self.body.chosen)

    def describe(self) -> str:
        """A paragraph for someone who knows nothing of machine learning."""
        return str(self._views().describe(self))

    def edited(self, evidence: Evidence | ReasonTest | None = None) -> Any:
        """The input that the model was given for one piece of evidence.

        By default, for the counterfactual or the sufficient set that was found.
        """
        if evidence is None:
            evidence = next((each for each in self.evidence if each.kind == "found"), None)
            if evidence is None:
                raise Error(
                    "This explanation holds no counterfactual or sufficient set. See `chosen`, "
                    "or pass an item of `evidence`."
                )
        if not isinstance(evidence, Evidence | ReasonTest):
            raise SettingError(f"edited() takes an item of `evidence`, not {quote(evidence)}.")
        if self.image:
            raise Error(
                "An explanation does not keep edited images. The pixels that were left out are "
                "numpy.isin(why.image.regions, evidence.removed)."
            )
        return as_given(self._document().assemble(evidence.values))

    @property
    def surrogate(self) -> Surrogate | None:
        """The readable model that was fitted for `target`, where the method fits one."""
        if isinstance(self.body, TreeBody | RulesBody):
            return self.body.surrogate
        if isinstance(self.body, Selection) or self.body.intercepts is None:
            return None
        return LinearSurrogate(self.body.intercepts[self._row()], self.body.values[self._row()])

    def predict(
        self, *, without: Iterable[str | int | Feature] | str | int | Feature = ()
    ) -> float:
        """What the surrogate expects of the model with some features left out, on `scale`.

        Name a feature by its position, by itself, or by its text, which means each that has it.
        """
        if (surrogate := self.surrogate) is None:
            raise Error(f'The method {quote(self.run.method)} fits no surrogate. Use "lime".')
        items = (
            without if isinstance(without, Iterable) and not isinstance(without, str) else [without]
        )
        gone = [index for item in items for index in self._find(item)]
        return float(surrogate.predict(masks_without([gone], self.features))[0])

    @property
    def inside(self) -> Internals | None:
        """For attention and gradients: whether they are signed, and the completeness gap."""
        return self.body.inside if isinstance(self.body, InternalsBody) else None

    @property
    def account(self) -> Account | None:
        """For a glass box: its start, and each step that it took."""
        return self.body.account if isinstance(self.body, AccountBody) else None

    @property
    def tradeoff(self) -> tuple[TradeoffPoint, ...]:
        """The surrogate's loss and fit at each size, where its size was limited."""
        return self.body.tradeoff if isinstance(self.body, Weights) else ()

    def plot_tradeoff(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the surrogate's fidelity against its size, on these matplotlib axes or new ones."""
        axes: Axes = self._views().plot_tradeoff(self, ax)
        return axes

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        theme: Literal["auto", "light", "dark"] = "auto",
        audience: Literal["analyst", "subject"] = "analyst",
    ) -> None:
        """Write a .html, .json, .csv, .png, .svg or .txt file. `whyso.load` opens the .json.

        For the audience "subject", the .html or .txt is a one-page notice without jargon.
        """
        self._views().save(self, path, theme=theme, audience=audience)

    def __repr__(self) -> str:
        if isinstance(self.body, Weights):
            top = ", ".join(f"{quote(each.text, 24)} {each.weight:+.3g}" for each in self.top(3))
        else:
            texts = [each.text for each in self.chosen or ()]
            top = f"{quote(self.run.method)} {'not found' if self.chosen is None else quote(texts)}"
        return f"<Explanation of {quote(self.target)}, {self.trust.level}: {top}>"

    def _weighed(self) -> Weights:
        if isinstance(self.body, Selection):
            raise Error(
                f"The method {quote(self.run.method)} picks features, and gives them no weights. "
                'See `chosen`, or use a method such as "lime".'
            )
        return self.body

    def _document(self) -> Document:
        names, values = zip(*((field.name, field.value) for field in self.fields), strict=True)
        return Document(self.form, names, values)

    def _find(self, item: Any) -> Iterator[int]:
        if isinstance(item, int | np.integer) and not isinstance(item, bool):
            if not 0 <= item < len(self.features):
                raise SettingError(
                    f"There is no feature {item}. Positions run from 0 to {len(self.features) - 1}."
                )
            return iter([int(item)])
        found = [
            index
            for index, own in enumerate(self.features)
            if (
                (own.text, own.field, own.spans) == (item.text, item.field, item.spans)
                if isinstance(item, Feature)
                else isinstance(item, str) and item in (own.text, None if own.spans else own.field)
            )
        ]
        if not found:
            raise unknown_choice("feature", item, dict.fromkeys(own.text for own in self.features))
        return iter(found)

    def _row(self) -> int:
        """The row for a whole output comes after those of its words."""
        rows = (at for at, each in enumerate(self.targets) if same_label(each, self.target))
        return next(rows, len(self.targets))
