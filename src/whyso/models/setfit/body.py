"""Loading and running a SetFit model, whose body is a sentence-transformers embedder."""

from typing import Any

import numpy as np

from whyso.core.document import Document
from whyso.core.errors import ModelError, cause, quote
from whyso.core.model import Coverage
from whyso.core.types import Floats
from whyso.models.fields import single_text
from whyso.models.hf.checkpoint import Checkpoint
from whyso.models.hf.encoding import build_coverage
from whyso.models.hf.library import seeded
from whyso.models.hf.loading import keep_latest
from whyso.models.hf.sentences import SentenceModel
from whyso.models.torch.running import eval_mode


class SetFitBody(SentenceModel):
    """Runs a SetFit model and leaves it as it was found, and tells what its embedder reads."""

    def __init__(self, model: Any, name: str, commit: str | None) -> None:
        super().__init__(Checkpoint(model.model_body, revision=commit), name)
        self._whole = model

    def predict_proba(self, texts: list[str]) -> Floats:
        """Return the model's own probabilities."""
        model = self._whole
        head = model.model_head if model.has_differentiable_head else model.model_body
        with self._running(), eval_mode(head):
            found = model.predict_proba(texts, as_numpy=True, show_progress_bar=False)
        return np.asarray(found, dtype=float)

    def embed(self, texts: list[str]) -> Floats:
        """Return the embeddings that the head reads."""
        with self._running():
            return np.asarray(self._whole.encode(texts, show_progress_bar=False), dtype=float)

    def coverage(self, document: Document) -> Coverage:
        """Return which parts of a text the embedder reads."""
        read_spans = self._read_spans((single_text(document.input),), document.names)
        found = build_coverage(self._model, self._encoder, document, read_spans)
        return Coverage(found.windows, self._model.max_seq_length, found.warnings, found.unknown)


@keep_latest(1)
def load(folder: str, device: str | None) -> Any:
    """Load a model, with the pickle that is its head. The latest one is kept for reuse."""
    from setfit import SetFitModel

    try:
        with seeded():
            return SetFitModel.from_pretrained(folder, device=device, trust_remote_code=False)
    except Exception as error:
        raise ModelError(
            f"SetFit cannot load {quote(folder, 200)} ({cause(error)}). Check `device`, save it "
            "again, or load it yourself and pass the object."
        ) from error
