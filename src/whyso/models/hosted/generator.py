"""A hosted language model whose own output is explained."""

from whyso.core.chat import Chat
from whyso.core.document import Document
from whyso.core.model import Binding
from whyso.core.targets import Target
from whyso.models.hosted.chat_requests import describe_request
from whyso.models.hosted.client import HostedModel
from whyso.models.hosted.dialects import OllamaDialect, dialect_of
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.hosted.language import HostedLanguageModel
from whyso.models.hosted.truncation import TruncationCheck
from whyso.models.language.generator import TextGenerator
from whyso.models.options import ModelOptions


class HostedGenerator(HostedModel):
    """A text generator on a chat or completions route."""

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        super().__init__(endpoint, options)
        self._dialect = dialect_of(endpoint)
        self.info = self.new_session().info

    def new_session(self) -> TextGenerator:
        """Return the generator for one run."""
        truncation = TruncationCheck(self.source)
        language = HostedLanguageModel(self.source, self._options, self._dialect, truncation)
        # A chat's reply is compared to its end, where its conclusion may stand.
        return TextGenerator(language, self._options, language.default_max_tokens)

    def for_answers(self) -> TextGenerator:
        """Return the generator for one run, with room for an answer of several sentences."""
        return self.new_session().for_answers()

    def describe_request(self, chat: Chat) -> str:
        """Return what each call sends of a chat."""
        return describe_request(chat, to_ollama=isinstance(self._dialect, OllamaDialect))

    def bind(self, document: Document, target: Target | None, versus: Target | None) -> Binding:
        """Start a run, and fix the output that it explains."""
        return self.new_session().bind(document, target, versus)
