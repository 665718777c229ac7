"""A transformers image classifier as a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.core.document import Document
from whyso.core.model import Coverage, ModelOutput
from whyso.core.types import Input
from whyso.models.hf.checkpoint import Checkpoint, has_custom_forward
from whyso.models.hf.encoding import build_coverage
from whyso.models.hf.forward import classifier_logits
from whyso.models.hf.info import classifier_info, scores_from_logits
from whyso.models.hf.placement import device_of
from whyso.models.options import ModelOptions
from whyso.units.images import as_rgb

_CPU_BATCH_SIZE = 8
_GPU_BATCH_SIZE = 64


class ImageClassifier:
    """Gives the scores of the image-classification pipeline, through its own processor."""

    def __init__(self, checkpoint: Checkpoint, options: ModelOptions) -> None:
        options.refuse("classifies images", "hypothesis_template windows")
        network = self.source = checkpoint.network
        self._processor = checkpoint.preprocessor
        batch_size = _CPU_BATCH_SIZE if device_of(network).type == "cpu" else _GPU_BATCH_SIZE
        batch_size = 1 if has_custom_forward(network) else batch_size
        self.info = classifier_info(checkpoint, options, takes="image", batch_size=batch_size)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        pixels = self._processor(images=[*map(self._as_image, inputs)], return_tensors="pt")
        pixels = pixels.to(device_of(self.source)).to(self.source.dtype)
        logits = classifier_logits(self.source, {**pixels, "return_dict": True})
        return ModelOutput(scores_from_logits(logits, self.info))

    def coverage(self, document: Document) -> Coverage:
        """Return the coverage of an image, all of which is read."""
        return build_coverage(self.source, None, document, {})

    def _as_image(self, item: Any) -> Any:
        # A processor that does not rescale expects an array's values as they are.
        rescales = getattr(self._processor, "do_rescale", True)
        return as_rgb(item) if isinstance(item, np.ndarray) and rescales else item
