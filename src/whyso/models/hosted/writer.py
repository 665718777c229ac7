"""A hosted language model as the writer of an output."""

from whyso.core.document import Document
from whyso.core.model import Binding
from whyso.core.targets import Target
from whyso.models.hosted.openai import Hosted
from whyso.models.language.base import MOST_REPLY_TOKENS
from whyso.models.language.writer import Writer
from whyso.models.options import ModelOptions


class HostedWriter(Writer):
    """A chat's reply is compared to its end, where its verdict may stand."""

    def __init__(self, language: Hosted, options: ModelOptions) -> None:
        super().__init__(language, options)
        self._hosted, self._options = language, options
        if language.chats:
            self._most = options.max_tokens or MOST_REPLY_TOKENS

    def uncached(self) -> "HostedWriter":
        return HostedWriter(self._hosted.uncached(), self._options)

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        self._hosted.truncation.reset()
        return super().bind(document, target, versus)
