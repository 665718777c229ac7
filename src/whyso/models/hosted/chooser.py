"""A hosted language model that is prompted to name a label."""

import copy
from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from whyso.core.document import Document
from whyso.core.errors import ModelError, SettingError, brief, listing
from whyso.core.model import Answer, Bound
from whyso.core.records import Notice
from whyso.core.targets import Target
from whyso.core.types import Floats, Input
from whyso.models.hosted.client import ServerError
from whyso.models.hosted.openai import Hosted, Opening
from whyso.models.language.prompted import Chooses
from whyso.models.options import Options

_TOKENS = 8
_MARKS = " \t\r\n\"'*`"
_BOUNDED = Notice(
    "label-unlisted",
    "For some texts a label was not among the likeliest tokens that the server lists. It got the "
    "highest probability that it could have had, so large weights may be understated.",
)
_DECIDED = Notice(
    "compared-outputs",
    "The server gives no log-probabilities, so only the label that the model wrote is known. A "
    "weight tells how often that changed.",
)


class Chooser(Chooses):
    """A label's probability is that of the first tokens which begin it and no other label."""

    def __init__(self, language: Hosted, options: Options) -> None:
        super().__init__(language, options)
        self._hosted = language
        self._names = [str(label).casefold() for label in self.info.labels or ()]
        if len({name[:3] for name in self._names}) < len(self._names):
            raise SettingError(
                f"A server tells only how a reply begins, and some of {listing(self._names)} begin "
                "alike. Use labels that differ in their first three letters."
            )
        self._notices: list[Notice] = []
        self._listing = [True]  # Whether the server takes a request for log-probabilities.

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Bound:
        """A twin, which gathers the warnings of one explanation."""
        twin = copy.copy(self)
        twin._notices = []
        return Bound.to_labels(twin, target, versus, twin._notices)

    def score(self, inputs: Sequence[Input]) -> Answer:
        prompts = [*map(self._prompter, inputs)]
        if self._listing[0]:
            try:
                return Answer(
                    np.array([*map(self._scores, self._hosted.openings(prompts, _TOKENS))])
                )
            except ServerError as error:
                if not (error.is_refusal and "logprob" in str(error).lower()):
                    raise
                self._listing[0] = False
        written = self._language.write(prompts, _TOKENS)
        return Answer(np.array([self._scores(Opening(each.text, [])) for each in written]))

    def _scores(self, opening: Opening) -> Floats:
        if not opening.tops:
            self._note(_DECIDED)
            written = opening.text.strip(_MARKS).casefold()
            return self._known(
                np.array([written.startswith(name) for name in self._names], dtype=float), opening
            )
        found: list[list[float]] = [[] for _ in self._names]
        for token, value in opening.tops:
            begun = token.strip(_MARKS).casefold()
            owners = [
                own
                for own, name in zip(found, self._names, strict=True)
                if begun and name.startswith(begun)
            ]
            if len(owners) == 1:
                owners[0].append(value)
        listed = self._known(np.array([bool(own) for own in found], dtype=float), opening)
        if not listed.all():
            self._note(_BOUNDED)
        # An unlisted token is no likelier than the last that is listed, or than all that is left.
        values = np.array([value for _, value in opening.tops])
        bound = min(values.min(), np.log(max(1 - np.exp(values).sum(), 1e-7)))
        return np.asarray(softmax([logsumexp(own) if own else bound for own in found]))

    def _known(self, marks: Floats, opening: Opening) -> Floats:
        if not marks.any():
            raise ModelError(
                f"The model began its reply with {brief(opening.text)}, and none of "
                f"{listing(self._names)} was a likely start. Make the template ask for just the "
                "label."
            )
        return marks

    def _note(self, notice: Notice) -> None:
        self._notices += [notice] * (notice not in self._notices)
