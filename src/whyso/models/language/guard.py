"""A language model whose own chat template asks for a label, as a moderation model's does."""

from dataclasses import replace

from whyso.core.chat import Chat
from whyso.core.document import values_of
from whyso.core.errors import InputError
from whyso.core.types import Input
from whyso.models.language.base import LanguageModel, Prompt, PromptTemplate
from whyso.models.language.prompted import PromptedClassifier
from whyso.models.options import ModelOptions

_AS_MESSAGE = [{"role": "user", "content": "{text}"}]


class _Conversation(PromptTemplate):
    """The input as the chat that is judged. A text is the user's, and a second one the reply."""

    def fill(self, item: Input) -> Prompt:
        """Return the messages of an input."""
        if isinstance(item, Chat):
            return item.messages()
        texts = values_of(item)
        if len(texts) > 2 or not all(isinstance(text, str) for text in texts):
            raise InputError(
                "This model judges a chat. Give its messages, the user's text, or that and the "
                "reply. For other fields, add a template."
            )
        roles = zip(("user", "assistant"), texts, strict=False)
        return [{"role": role, "content": text} for role, text in roles]


class GuardClassifier(PromptedClassifier):
    """Each label's probability where a model answers its own chat template, among the labels."""

    _template_class = _Conversation

    def __init__(self, language: LanguageModel, options: ModelOptions) -> None:
        super().__init__(language, replace(options, template=_AS_MESSAGE), finds_lead_in=True)
