"""A transformers image classifier as a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.core.document import Document
from whyso.core.model import Coverage, ModelOutput
from whyso.core.types import Input
from whyso.models.hf import health
from whyso.models.hf.forward import logits_for
from whyso.models.hf.head import activate, describe
from whyso.models.hf.loading import Checkpoint
from whyso.models.hf.wrappers import has_own_forward
from whyso.models.options import ModelOptions
from whyso.units.images import as_rgb

_CPU_BATCH = 8
_GPU_BATCH = 64


class ImageClassifier:
    """Gives the scores of the image-classification pipeline, through its own processor."""

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        options.refuse("classifies images", "hypothesis_template windows")
        network = self.source = checkpoint.network
        self._checkpoint = checkpoint
        batch = _CPU_BATCH if network.device.type == "cpu" else _GPU_BATCH
        batch = 1 if has_own_forward(network) else batch
        self.info = describe(checkpoint, options, takes="image", batch_size=batch)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        made = self._checkpoint.preprocessor(
            images=[*map(self._image, inputs)], return_tensors="pt"
        )
        made = made.to(self.source.device).to(self.source.dtype)
        return ModelOutput(
            activate(logits_for(self.source, {**made, "return_dict": True}), self.info)
        )

    def read(self, document: Document) -> Coverage:
        return Coverage({}, warnings=tuple(health.rounding(self.source)))

    def _image(self, item: Any) -> Any:
        """A processor that does not rescale expects an array's values as they are."""
        rescales = getattr(self._checkpoint.preprocessor, "do_rescale", True)
        return as_rgb(item) if isinstance(item, np.ndarray) and rescales else item
