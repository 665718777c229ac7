"""A plain PyTorch module with a tokenizer, as a model. It imports torch only once it is made."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from whyso.core.document import Document
from whyso.core.model import Coverage, ModelInfo, ModelOutput, Provenance
from whyso.core.types import Input, Span
from whyso.models.fields import texts_of
from whyso.models.objects import is_module, made_by, ordered_pair
from whyso.models.options import ModelOptions
from whyso.models.tokens.arguments import Arguments
from whyso.models.tokens.batches import Batcher, stack
from whyso.models.tokens.encoders import encoder_for, is_tokenizer
from whyso.models.tokens.logits import activate, with_config


@dataclass
class _Session:
    batcher: Batcher = field(default_factory=Batcher)
    is_activated: bool | None = None  # Whether the module gives probabilities itself.


class TokenizedModule:
    """Gives the probabilities of a module's logits, as it gives them for one input at a time."""

    @staticmethod
    def accepts(source: Any) -> bool:
        if not (pair := ordered_pair(source, is_module)):
            return False
        module, tokenizer = pair
        # A transformers model has these, and an adapter or a compiled module passes them on.
        is_transformer = hasattr(module, "config") and hasattr(module, "name_or_path")
        is_known = is_transformer or made_by("sentence_transformers", module)
        return is_tokenizer(tokenizer) and not is_known

    def __init__(self, source: Any, options: ModelOptions) -> None:
        from whyso.models.torch.calling import ModuleCall

        options.refuse_transformer_options("a plain torch module")
        self.source, tokenizer = ordered_pair(source, is_module) or source
        call = self._call = ModuleCall(self.source)
        self._encoder = encoder_for(tokenizer)
        self._arguments = Arguments(self._encoder, call.parameters, takes_any=call.takes_any)
        self._session: _Session | None = None
        info = ModelInfo(
            type(call.inner).__name__,
            takes="text",
            mask_token=self._encoder.mask_token,
            batch_size=1_024,
            runtime=call.runtime,
            provenance=Provenance(libraries=("torch", *self._encoder.libraries)),
        )
        if made_by("transformers", call.inner):
            info = with_config(info, call.inner.config.to_dict(), call.inner.config.num_labels)
        info = options.apply_to(info)
        self.info = replace(info, output="score" if info.task == "regression" else "probability")

    def new_session(self) -> "TokenizedModule":
        """Return a copy for one run, which learns once how the module can be called."""
        model = copy.copy(self)
        model._session = _Session()
        return model

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        session = self._session or _Session()
        rows = [self._arguments(texts_of(item)) for item in inputs]
        with self._call.running():
            outputs = session.batcher.run(rows, self._call)
            if session.is_activated is None:
                session.is_activated = self._call.is_activated(stack(rows[:1]))
        as_given = session.is_activated or self.info.task == "regression"
        return ModelOutput(outputs if as_given else activate(outputs, self.info.task))

    def coverage(self, document: Document) -> Coverage:
        return self._encoder.coverage(document)

    def token_spans(self, text: str) -> list[Span] | None:
        return self._encoder.token_spans(text)
