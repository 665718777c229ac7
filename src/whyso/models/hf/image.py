"""A transformers image classifier as a model."""

from collections.abc import Sequence

import numpy as np

from whyso.core.document import Document
from whyso.core.model import Answer, Reading
from whyso.core.types import Input
from whyso.models.hf import health
from whyso.models.hf.forward import logits_for
from whyso.models.hf.head import activate, describe
from whyso.models.hf.loading import Checkpoint
from whyso.models.options import Options
from whyso.units.images import as_rgb

_CPU_BATCH = 8
_GPU_BATCH = 64


class ImageClassifier:
    """Gives the scores of the image-classification pipeline, through its own processor."""

    def __init__(self, checkpoint: Checkpoint, options: Options) -> None:
        network = self.source = checkpoint.network
        self._checkpoint = checkpoint
        batch = _CPU_BATCH if network.device.type == "cpu" else _GPU_BATCH
        self.info = describe(checkpoint, options, takes="image", batch_size=batch)

    def score(self, inputs: Sequence[Input]) -> Answer:
        images = [as_rgb(item) if isinstance(item, np.ndarray) else item for item in inputs]
        made = self._checkpoint.preprocessor(images=images, return_tensors="pt")
        made = made.to(self.source.device).to(self.source.dtype)
        return Answer(
            activate(logits_for(self.source, {**made, "return_dict": True}), self.info.task)
        )

    def read(self, document: Document) -> Reading:
        return Reading({}, warnings=tuple(health.warnings_for(self._checkpoint)))
