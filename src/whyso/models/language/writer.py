"""A language model as the writer of one frozen output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from whyso.core.document import Document
from whyso.core.errors import InputError, ModelError, SettingError, quote
from whyso.core.model import Binding, ModelInfo, ModelOutput
from whyso.core.records import OutputText, ResultWarning
from whyso.core.targets import Output, Span, Target
from whyso.core.types import Floats, Indices, Input
from whyso.models.language.agreement import agreement
from whyso.models.language.base import MOST_TOKENS, Continuation, Language, Prompt
from whyso.models.language.prompts import Prompter
from whyso.models.language.replies import answer_in, naming_input, reasoning_end
from whyso.models.language.spacing import spaced, trimmed
from whyso.models.language.words import names_of, words_of
from whyso.models.options import ModelOptions
from whyso.units import breaks

_COMPARED = ResultWarning(
    "compared-outputs",
    "The server cannot score a given text, so the model wrote anew for each edit. A weight tells "
    "whether the same answer came back, not how likely it was. Other wording counts as another "
    "answer.",
)


@dataclass(frozen=True)
class _Frozen:
    """A score for each word of the output, and then, unless it is that word, for the whole."""

    info: ModelInfo
    source: object
    by_word: Callable[[Sequence[Input]], Floats]
    token_spans: Callable[[str], list[tuple[int, int]] | None]

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        words = self.by_word(inputs)
        return ModelOutput(
            np.column_stack([words, words.sum(axis=1)])[:, : len(self.info.labels or ())]
        )


class Writer:
    """It has no scores until it is bound to an output."""

    def __init__(self, language: Language, options: ModelOptions) -> None:
        if options.labels:
            raise SettingError(
                "A model that writes text takes no labels. To prompt it as a classifier, add a "
                "template."
            )
        options.refuse("writes text", "threshold hypothesis_template windows")
        self._language, self._prompter = language, Prompter(options.template)
        self._most, self.source = options.max_tokens or MOST_TOKENS, language.source
        self.tokenizer = getattr(language, "tokenizer", None)
        self.info = replace(
            options.over(language.info), task="generation", output="log-probability"
        )

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        raise ModelError(
            "This model writes text, so it has no labels to score. Use whyso.explain, or prompt it "
            "as a classifier: whyso.model(source, template=..., labels=[...])."
        )

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        with naming_input([document.input]):
            return self._bound(document.input, _text(target), versus)

    def _bound(self, item: Input, given: str | None, versus: Target | None) -> Binding:
        prompter: Callable[[Input], Prompt] = self._prompter
        prompt, rival = prompter(item), _text(versus)
        if isinstance(prompt, str) and self._language.continues(prompt):
            if given:
                # Tokenizers put a space at the start of a word, so the output takes the prompt's.
                given, prompter = spaced(self._language, prompt, given), self._unpadded
            if rival and isinstance(versus, Output) and (given or not prompt.endswith(" ")):
                rival = spaced(self._language, prompt, rival)
            prompt = prompter(item)
        written = self._written(prompt, rival) if given is None else Continuation(given, ())
        text, notices = written.text, [*written.warnings]
        if isinstance(versus, str) and rival and not rival[0].isspace():
            rival = text[: len(text) - len(text.lstrip())] + rival
        if rival == text:
            raise SettingError(f"{quote(text)} is both the output and `versus`. Name another.")
        output = written if written.ids else self._language.forced(prompt, text)
        foil = None if rival is None else self._language.forced(prompt, rival)
        if rival is not None and not (output and foil):
            raise ModelError("This server cannot score a given text, which `versus` needs.")
        if output is None:
            text = text[reasoning_end(text) :].strip()
            spans, info = [(0, len(text))], replace(self.info, output="score")
            by_word, notices = self._compared(text, written.is_cut), [*notices, _COMPARED]
        else:
            (spans, firsts), info = words_of(text, output.ends), self.info
            by_word = self._forced(prompter, prompt, output, firsts, foil)
            notices += [each for each in output.warnings if each not in notices]
        labels = (*dict.fromkeys([*names_of(text, spans), text]),)
        frozen = _Frozen(
            replace(info, labels=labels), self.source, by_word, self._language.token_spans
        )
        record = OutputText(text, (*spans,), given is None)
        return Binding(frozen, text, notices=notices, output=record, foil=rival)

    def _unpadded(self, item: Input) -> str:
        return str(self._prompter(item)).rstrip(" ")

    def _written(self, prompt: Prompt, rival: str | None) -> Continuation:
        """Beside a rival, only as many words as that has."""
        (written,) = self._language.write([prompt], self._most)
        if not written.text.strip():
            raise InputError(
                f"The model wrote nothing but {quote(written.text)} within {self._most} tokens. "
                "Change the prompt or max_tokens, or name an output: "
                'target=whyso.Output("..."), --output.'
            )
        if rival is None:
            return trimmed(written)
        end = breaks.words(written.text)[: len(breaks.words(rival))][-1][1]
        return Continuation(written.text[:end], ())

    def _forced(
        self,
        prompter: Callable[[Input], Prompt],
        prompt: Prompt,
        output: Continuation,
        firsts: Indices,
        foil: Continuation | None,
    ) -> Callable[[Sequence[Input]], Floats]:
        scorer = self._language.scorer(prompt, [output, foil] if foil else [output])

        def by_word(inputs: Sequence[Input]) -> Floats:
            with naming_input(inputs):
                own, *other = scorer([*map(prompter, inputs)])
            words = np.add.reduceat(own, firsts, axis=1)
            if foil:
                # Word stands against word, and the last against all that is left of the rival.
                theirs = words_of(foil.text, foil.ends)[1][: len(firsts)]
                words[:, : len(theirs)] -= np.add.reduceat(other[0], theirs, axis=1)
            return words

        return by_word

    def _compared(self, text: str, is_cut: bool) -> Callable[[Sequence[Input]], Floats]:
        def whole(inputs: Sequence[Input]) -> Floats:
            with naming_input(inputs):
                replies = self._language.write([*map(self._prompter, inputs)], self._most)
            scores = np.empty((len(inputs), 1))
            for row, item, reply in zip(scores, inputs, replies, strict=True):
                with naming_input([item]):
                    answer = reply.text.strip() and answer_in(reply.text)
                    row[0] = agreement(text, answer, output_cut=is_cut, reply_cut=reply.is_cut)
            return scores

        return whole


def _text(target: Target | None) -> str | None:
    if target is None:
        return None
    if isinstance(target, Span) or not isinstance(target, str | Output):
        raise SettingError(
            f'This model writes text, so explain whyso.Output("..."), not {quote(target)}.'
        )
    return (target if isinstance(target, Output) else Output(target)).text.rstrip()
