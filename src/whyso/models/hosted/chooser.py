"""A hosted language model that is prompted to name a label."""

import copy
import re
from collections.abc import Sequence
from itertools import permutations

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
_TELLING = 3  # Letters.
_LIKELY = 0.5
_MARKS = " \t\r\n\"'*`"
_BOUNDED = Notice(
    "label-unlisted",
    "For some texts a label was not among the likeliest tokens that the server lists. It got the "
    "highest probability that it could have had, so large weights may be understated.",
)
_ASTRAY = Notice(
    "off-label",
    "For some texts the model would rather have begun with something else than any label, so its "
    "scores say little there. Where it listed no label, all count as equally likely.",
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
        pairs = permutations(self._names, 2)
        if any(other.startswith(one[:_TELLING]) for one, other in pairs):
            raise SettingError(
                f"A server tells only how a reply begins, and some of {listing(self._names)} begin "
                "alike. Use labels that differ within their first three letters."
            )
        self._bound = self._answered = False
        self._notices: list[Notice] = []
        self._listing = [True]  # Whether the server takes a request for log-probabilities.

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Bound:
        """A twin, which gathers the warnings of one explanation."""
        twin = copy.copy(self)
        twin._notices, twin._bound, twin._answered = [], True, False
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
        written = opening.text.strip(_MARKS).casefold()
        named = [at for at, name in enumerate(self._names) if _says(written, name)]
        tops = sorted(opening.tops, key=lambda pair: -pair[1])
        found: list[list[float]] = [[] for _ in self._names]
        for rank, (token, value) in enumerate(tops):
            begun = token.strip(_MARKS).casefold()
            owners = [at for at, name in enumerate(self._names) if begun and name.startswith(begun)]
            # A short token may begin any word. Only of the likeliest is it known how it went on.
            if rank == 0 and named and named[0] in owners:
                found[named[0]].append(value)
            elif owners and (begun in self._names or (rank and len(begun) >= _TELLING)):
                found[owners[0]].append(value)
        if not (any(found) if tops else named):
            return self._unknown(opening)
        self._answered = True
        if not tops:
            self._note(_DECIDED)
            return np.asarray(np.eye(len(found))[named[0]])
        if not all(found):
            self._note(_BOUNDED)
        if logsumexp([value for own in found for value in own]) < np.log(_LIKELY):
            self._note(_ASTRAY)
        # An unlisted token is no likelier than the last that is listed, or than all that is left.
        bound = min(tops[-1][1], np.log(max(1 - sum(np.exp(value) for _, value in tops), 1e-7)))
        return np.asarray(softmax([logsumexp(own) if own else bound for own in found]))

    def _unknown(self, opening: Opening) -> Floats:
        """An edit may leave nothing to classify. The input itself must get a label."""
        if not (self._bound and self._answered):
            raise ModelError(
                f"The model began its reply with {brief(opening.text)}, and none of "
                f"{listing(self._names)} was a likely start. Make the template ask for just the "
                "label."
            )
        self._note(_ASTRAY)
        return np.full(len(self._names), 1 / len(self._names))

    def _note(self, notice: Notice) -> None:
        self._notices += [notice] * (notice not in self._notices)


def _says(reply: str, name: str) -> bool:
    """It begins with the label as a word, or breaks off within it."""
    broken_off = len(reply) >= _TELLING and name.startswith(reply)
    return broken_off or re.match(rf"{re.escape(name)}(?!\w)", reply) is not None
