"""A function from a list of prompts to their replies, as a language model."""

from collections.abc import Sequence
from typing import Any

from whyso.core.document import Document
from whyso.core.errors import Error, ModelError, cause, quote
from whyso.core.model import Coverage
from whyso.models.function import FunctionModel
from whyso.models.language.base import Continuation, Prompt, Scorer


class FunctionLanguageModel:
    """A function that gets texts, or for a chat request its lists of messages. It scores none."""

    takes_chat = False

    def __init__(self, model: FunctionModel) -> None:
        self.info, self.source, self._function = model.info, model.source, model.function

    def coverage(self, document: Document) -> Coverage:
        """Report that all of the input is read."""
        return Coverage({})

    def continues(self, prompt: Prompt) -> bool:
        """Tell that a reply is not joined on to its prompt."""
        return False

    def token_spans(self, text: str) -> None:
        """Return None, since a function has no tokens."""

    def generate(
        self, prompts: Sequence[Prompt], max_tokens: int, *, allows_refusal: bool = False
    ) -> list[Continuation]:
        """Call the function, and check that it gave a text for each prompt."""
        usage = "It is called with a list of prompts, and must return a list of their replies."
        try:
            replies: Any = self._function([x if isinstance(x, str) else [*x] for x in prompts])
            replies = [*replies] if hasattr(replies, "__next__") else replies
        except (Error, MemoryError):
            raise
        except Exception as error:
            raise ModelError(f"The function failed ({cause(error)}). {usage}") from error
        is_list = hasattr(replies, "__len__") and not isinstance(replies, str | dict)
        if not (is_list and [isinstance(x, str) for x in replies] == [True] * len(prompts)):
            raise ModelError(f"The function returned {quote(replies)}. {usage}")
        return [Continuation(str(reply), ()) for reply in replies]

    def tokenize_output(self, prompt: Prompt, text: str) -> None:
        """Return None, since a function cannot score a given text."""

    def scorer(
        self, usual: Prompt, continuations: Sequence[Continuation], *, one_run: bool = False
    ) -> Scorer:
        """Raise a `ModelError`, since a function cannot score a given text."""
        raise ModelError("A function that writes replies cannot score a given text.")
