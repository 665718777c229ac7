"""`Explanation`: the result of every method."""

import os
from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np
from msgspec import UNSET, Struct, UnsetType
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
from whyso.core.chat import Chat
from whyso.core.document import Document, Form, as_given
from whyso.core.errors import Error, SettingError, quote, unknown_choice
from whyso.core.labels import same_label
from whyso.core.masks import masks_without
from whyso.core.records import (
    Contrast,
    Evidence,
    Feature,
    Field,
    ModelRecord,
    OutputText,
    Picture,
    RankedFeature,
    Ranking,
    ReasonReport,
    ReasonTest,
    ResultWarning,
    RunRecord,
    Swap,
    Trust,
)
from whyso.core.result import TabularResult
from whyso.core.settings import check_count
from whyso.core.surrogates import LinearSurrogate, PairwiseSurrogate, Surrogate
from whyso.core.types import Floats, Label, Scale

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class FeaturePair(NamedTuple):
    """Two features, with what they add together beyond the sum of what each adds alone."""

    first: RankedFeature
    second: RankedFeature
    weight: float
    stderr: float


class Explanation(TabularResult, Struct, frozen=True, kw_only=True):
    """What mattered to a model's answer, with the evidence and a verdict on how far to believe it.

    It is plain data, and never holds the model. Print it, show it in a notebook, or `save` it.

    Attributes:
        form: The form of the input: "text", "tuple", "tokens", "mapping", "chat" or "image".
        fields: The input's fields, each with its `name`, `value` and `unread` spans.
        features: The parts that were left out in turn, each with its `text`, `field` and `spans`.
            Those of a long text may be groups of words, whose `group` is "key" or "pool".
        labels: The model's labels.
        scores: The model's score for each label, on the untouched input.
        targets: The labels that have weights; for a generated text, its words; for a tool call,
            its name and its arguments.
        target: The label or the output that is explained.
        versus: The label or the output that it is compared with, or None.
        body: What the method found. Read it through `weights`, `chosen` and the other properties.
        evidence: Some edits that were run, each with its `kind`, `removed` features and `scores`.
        trust: The checks `stable`, `fits` and `matters`, with the `level` and the `verdict`.
        warnings: What the result cannot show, each with a `code` and a `message`.
        calls: The number of inputs that the model scored.
        model: The model's name, task and kind of score.
        run: The method, its settings and the seed, with every "auto" resolved.
        image: For an image, a preview and the map of its regions.
        poor_reasons: The tests of the poor reasons, where some were given.
        output: For a generated text, that text and the spans of its words.
        span: For a tagger or for question answering, the part of the input that is explained.
        contrast: On the scale "contrast", the output's `rivals`, and its `value` against them.
        request: For a chat, its request in JSON. Read it through `input`.
        swap: For a pairwise judge, its decision `after` the candidates changed places, and whether
            that has the `same_winner`.
        ranking: From `explain_ranking`, the model's own `scores` of the two passages.

    Examples:
        >>> def model(texts):
        ...     return [2 * text.count("great") - text.count("slow") for text in texts]
        >>> why = whyso.explain(model, "great but slow")
        >>> why.weights.round(2).tolist(), why.trust.level
        ([2.0, 0.0, -1.0], 'reliable')
    """

    _VIEWS: ClassVar[str] = "whyso.views.explanation.formats:EXPLANATIONS"

    format: Literal["whyso.explanation"] = "whyso.explanation"
    version: Literal[1, 2] = 2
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
    contrast: Contrast | None = None
    request: str | UnsetType = UNSET
    swap: Swap | None = None
    ranking: Ranking | None = None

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
        """The unit of the weights, such as "log-odds"."""
        return self._weights_body().scale

    @property
    def values(self) -> Floats:
        """The weights for every target: (targets, features)."""
        return np.array(self._weights_body().values[: len(self.targets)])

    @property
    def weights(self) -> Floats:
        """The weight of each feature. Positive supports `target`."""
        return np.array(self._weights_body().values[self._row()])

    @property
    def stderr(self) -> Floats | None:
        """The sampling error of each weight, or None for a method that does not sample."""
        table = self._weights_body().stderr
        return None if table is None else np.array(table[self._row()])

    def top(self, k: int = 10) -> list[RankedFeature]:
        """Return the features with the largest weights, of either sign.

        Args:
            k: The most features to return.

        Returns:
            Features, largest first, each with its `text`, `index`, `weight` and `stderr`.

        Raises:
            Error: If the method gives no weights, or `k` is not a count.

        Examples:
            >>> why = whyso.explain(lambda texts: [t.count("great") for t in texts], "a great film")
            >>> [(each.text, round(each.weight, 2)) for each in why.top(1)]
            [('great', 1.0)]
        """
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
        """The pairs of features that interact, strongest first, if the method seeks them."""
        if not isinstance(self.body, PairsBody):
            return [] if self.run.settings.get("refine") else None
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
        """Describe the explanation in everyday words.

        Returns:
            A paragraph for someone who knows nothing of machine learning.

        Examples:
            >>> why = whyso.explain(lambda texts: [t.count("great") for t in texts], "a great film")
            >>> "great" in why.describe()
            True
        """
        return str(self._views().render(self, "text").decode().removesuffix("\n"))

    def edited(self, evidence: Evidence | ReasonTest | None = None) -> Any:
        """Return the input that the model was given in one edit.

        Args:
            evidence: An item of `evidence`, or a test of poor reasons. By default, the edit of the
                counterfactual or the sufficient set that was found.

        Returns:
            The edited input, in the form of `input`.

        Raises:
            Error: If there is no such edit, or the input is an image.

        Examples:
            >>> why = whyso.explain(lambda texts: [t.count("great") for t in texts], "a great film")
            >>> why.edited(why.evidence[0])
            'a film'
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
        if isinstance(self.body, PairsBody) and (terms := self.body.single_terms):
            pairs = tuple((each.first, each.second, each.weight) for each in self.body.pairs)
            return PairwiseSurrogate(terms.intercept, terms.weights, pairs)
        if isinstance(self.body, Selection) or self.body.intercepts is None:
            return None
        return LinearSurrogate(self.body.intercepts[self._row()], self.body.values[self._row()])

    def predict(
        self, *, without: Iterable[str | int | Feature] | str | int | Feature = ()
    ) -> float:
        """Predict, by the surrogate, the model's value with some features left out.

        Args:
            without: One feature or several. Name each by its position, by itself, or by its text,
                which means every feature that has that text.

        Returns:
            The target's value, on `scale`.

        Raises:
            Error: If the method fits no surrogate, or there is no such feature.

        Examples:
            >>> why = whyso.explain(lambda texts: [len(t.split()) for t in texts], "a great film")
            >>> round(why.predict(without="great"), 2)
            2.0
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
        """What to know of weights from attention or gradients, such as whether they have signs."""
        return self.body.inside if isinstance(self.body, InternalsBody) else None

    @property
    def account(self) -> Account | None:
        """A glass box's score as a start and a sum of steps. None for any other model."""
        return self.body.account if isinstance(self.body, AccountBody) else None

    @property
    def tradeoff(self) -> tuple[TradeoffPoint, ...]:
        """The surrogate's loss and fit at each size, where its size was limited."""
        return self.body.tradeoff if isinstance(self.body, Weights) else ()

    def plot_tradeoff(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the surrogate's fit against its size.

        Args:
            ax: The matplotlib axes to draw on. By default, new ones.

        Returns:
            The axes.

        Raises:
            Error: If the surrogate's size was not limited, or matplotlib is not installed.

        Examples:
            >>> def model(texts):
            ...     return [text.count("great") for text in texts]
            >>> why = whyso.explain(model, "a great film", method=whyso.Lime(complexity=2))
            >>> why.plot_tradeoff().figure.savefig("tradeoff.png")
        """
        axes: Axes = resolve_name("whyso.views.explanation.report:plot_tradeoff")(self, ax)
        return axes

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        theme: Literal["auto", "light", "dark"] = "auto",
        audience: Literal["analyst", "subject"] = "analyst",
    ) -> None:
        """Write the explanation to a file, in the format that the name ends in.

        Args:
            path: A name that ends in .html, .json, .csv, .png, .svg or .txt. `whyso.load` opens
                the .json.
            theme: "light", "dark", or "auto" to follow the reader's system.
            audience: "analyst", or "subject" for a one-page notice without jargon, as .html or
                .txt.

        Raises:
            SettingError: For an unknown ending, theme or audience.
            FileError: If the file cannot be written.

        Examples:
            >>> why = whyso.explain(lambda texts: [t.count("great") for t in texts], "a great film")
            >>> why.save("why.html", theme="dark")
        """
        self._views().save(self, path, theme=theme, audience=audience)

    def __repr__(self) -> str:
        if isinstance(self.body, Weights):
            top = ", ".join(f"{quote(each.text, 24)} {each.weight:+.3g}" for each in self.top(3))
        else:
            texts = [each.text for each in self.chosen or ()]
            top = f"{quote(self.run.method)} {'not found' if self.chosen is None else quote(texts)}"
        return f"<Explanation of {quote(self.target)}, {self.trust.level}: {top}>"

    def _weights_body(self) -> Weights:
        if isinstance(self.body, Selection):
            raise Error(
                f"The method {quote(self.run.method)} picks features, and gives them no weights. "
                'See `chosen`, or use a method such as "lime".'
            )
        return self.body

    def _document(self) -> Document:
        names, values = zip(*((field.name, field.value) for field in self.fields), strict=True)
        if self.form == "chat" and not self.request:  # Files of whyso 0.1 have only the fields.
            return Document.of(Chat.of_fields({str(x.name): str(x.value) for x in self.fields}))
        dates = frozenset(str(field.name) for field in self.fields if field.is_date)
        return Document(self.form, names, values, dates=dates, request=self.request or "")

    def _find(self, item: Any) -> Iterator[int]:
        """Return the positions of the features that a user names."""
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
        if not found and any(own.group and str(item) in own.text for own in self.features):
            raise SettingError(
                f"{quote(item)} is only a part of a group of words, which were weighed together. "
                'Name the group, as `top` gives it, or explain with unit="word".'
            )
        if not found:
            raise unknown_choice("feature", item, dict.fromkeys(own.text for own in self.features))
        return iter(found)

    def _row(self) -> int:
        """Return the target's row of weights. That of a whole output follows its words' rows."""
        rows = (at for at, each in enumerate(self.targets) if same_label(each, self.target))
        return next(rows, len(self.targets))
