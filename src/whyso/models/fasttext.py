"""A supervised fastText model, as an object or from its .bin or .ftz file."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from whyso.core.errors import ModelError, cause, quote, require
from whyso.core.model import ModelInfo, ModelOutput, Provenance, Runtime
from whyso.core.types import Input
from whyso.models.fields import single_text
from whyso.models.objects import made_by
from whyso.models.options import ModelOptions
from whyso.models.saved import SavedModel

_MAGIC = struct.pack("<i", 793_712_314)
_HEADER = struct.Struct("<8x i 24x i 24x 8x i")  # The width, the kind of model, the labels.
_SUPERVISED = 3
_CENTROID_BYTES = 256 * 4  # For each dimension of a quantised matrix.
_NO_LABELS = "holds word vectors, and has no labels. Give one from fasttext.train_supervised."


class FastTextClassifier:
    """Gives the probabilities of fastText's own `predict`, for every label."""

    loading_options = ("revision",)

    @staticmethod
    def accepts(source: Any) -> bool:
        if not isinstance(source, SavedModel):
            return made_by("fasttext", source)
        if source.file:
            return source.file.suffix == ".ftz" or _read(source.file, 0, 4) == _MAGIC
        return "config.json" not in source.files and len(_weights_in(source)) == 1

    @staticmethod
    def files(saved: SavedModel) -> list[Path]:
        """Return the local files that it is loaded from."""
        return [saved.fetch(()) / name for name in _weights_in(saved)]

    def __init__(self, source: Any, options: ModelOptions) -> None:
        options.refuse_transformer_options("fastText")
        saved = source if isinstance(source, SavedModel) else None
        self.source = _load(saved) if saved else source
        settings = self.source.f.getArgs()
        if settings.model.name != "supervised":
            raise ModelError(f"This fastText model {_NO_LABELS}")
        names = _label_names(self.source.get_labels(), settings.label)
        self._columns = {label: column for column, label in enumerate(names)}
        info = ModelInfo(
            saved.name if saved else "fastText",
            labels=(*names.values(),),
            task="single-label" if settings.loss.name in ("softmax", "hs") else "multi-label",
            output="probability",
            takes="text",
            batch_size=512,
            runtime=Runtime(cheap=True, determinism="certain"),
            provenance=Provenance(saved.commit if saved else None, ("fasttext",)),
        )
        self.info = options.apply_to(info)

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score texts. A line break counts as a space, since fastText reads a single line."""
        scores = np.zeros((len(inputs), len(self._columns)))
        for row, item in zip(scores, inputs, strict=True):
            line = single_text(item).replace("\n", " ") + "\n"
            # The Python wrapper of this call fails under NumPy 2. With a threshold of 0, a
            # hierarchical softmax would leave out its unlikely labels.
            found = self.source.f.predict(line, -1, -1.0, "strict")
            if not found:
                raise ValueError("fastText knows no word of this text")
            for probability, label in found:
                row[self._columns[label]] = probability
        return ModelOutput(scores)

    def __getstate__(self) -> dict[str, Any]:
        # For workers. fastText's objects cannot be pickled, and are saved only to files.
        with TemporaryDirectory() as folder:
            self.source.save_model(str(path := Path(folder, "model.bin")))
            return vars(self) | {"source": path.read_bytes()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        with TemporaryDirectory() as folder:
            (path := Path(folder, "model.bin")).write_bytes(state["source"])
            vars(self).update(state, source=_load(SavedModel.at(path)))


def _weights_in(saved: SavedModel) -> list[str]:
    return saved.matching("model.bin") or saved.matching("*.ftz")


def _label_names(labels: list[str], prefix: str) -> dict[str, str]:
    """Return each label's name without its prefix, in the order of the names.

    fastText's own order is by frequency, and a file does not record a prefix of the user's.
    """
    if not labels[0].startswith(prefix) and (own := re.match(r"__[a-zA-Z]+__", labels[0])):
        prefix = own[0]
    names = {label: label.removeprefix(prefix) or label for label in labels}
    if all(re.fullmatch(r"-?[0-9]+", name) for name in names.values()):
        return dict(sorted(names.items(), key=lambda pair: int(pair[1])))
    return dict(sorted(names.items()))


def _load(saved: SavedModel) -> Any:
    require("fasttext", "A fastText model", "fasttext")
    import fasttext

    names = _weights_in(saved)
    path, name = saved.fetch(names).joinpath(*names), quote(saved.name, 200)
    _check_file(path, name)
    try:
        return fasttext.load_model(str(path))
    except Exception as error:
        raise ModelError(f"fastText cannot load {name} ({cause(error)}). Save it again.") from error


def _check_file(path: Path, name: str) -> None:
    """Refuse a file that is cut short, on which fastText would hang or make up weights."""
    header = _read(path, 0, _HEADER.size)
    if header.startswith(_MAGIC) and len(header) == _HEADER.size:
        width, kind, labels = _HEADER.unpack(header)
        if kind != _SUPERVISED:
            raise ModelError(f"{name} {_NO_LABELS}")
        # It ends with the output matrix, or with a quantiser: of that matrix, or of its norms.
        endings = (
            (4 * labels * width, struct.pack("<qq", labels, width)),
            (_CENTROID_BYTES * width + 12, struct.pack("<i", width)),
            (_CENTROID_BYTES, struct.pack("<4i", 1, 1, 1, 1)),
        )
        size = path.stat().st_size
        if any(_read(path, size - rest - len(head), len(head)) == head for rest, head in endings):
            return
    raise ModelError(f"{name} is not a whole fastText model. Download or save it again.")


def _read(path: Path, start: int, count: int) -> bytes:
    """Return some bytes of a file, or none where they cannot be read."""
    try:
        with path.open("rb") as file:
            file.seek(start)
            return file.read(count)
    except OSError:
        return b""
