"""Hidden states on disk, and reading them back standardised, in chunks that fit in memory.

There is a file per layer, in bfloat16, with a row per word or per text.
"""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from whyso.core.errors import FileError, ModelError, quote
from whyso.core.files import PARTIAL, make_private_file, make_private_folder
from whyso.core.progress import Progress
from whyso.core.types import Float32s, Indices
from whyso.probes.dataset import ProbeCorpus, rows_of

if TYPE_CHECKING:
    from whyso.models.hf.states import HiddenStates

_VERSION = 1  # Part of each folder's name, so that another layout is never misread.
_SENTENCES_AT_ONCE = 4_096  # They are sorted by length into batches.

NUMBERS_PER_CHUNK = 4_000_000
NUMBERS_IN_MEMORY = 120_000_000  # Of the training states. The rest are read again at each pass.


@dataclass(frozen=True)
class LayerFile:
    """The file of one layer's states. `bounds` tells at which row each sentence begins."""

    number: int
    path: Path
    width: int
    bounds: Indices

    @property
    def size(self) -> int:
        """The file's length in bytes, when it is complete."""
        return 2 * int(self.bounds[-1]) * self.width

    def read(self, rows: Indices) -> Float32s:
        """Return these rows as float32."""
        try:
            # Mapped anew for each read, since pages that stay mapped would count as memory.
            stored = np.memmap(self.path, "<u2", "r", shape=(int(self.bounds[-1]), self.width))
        except (OSError, ValueError):
            raise FileError(
                f"{quote(str(self.path), 200)} was cut short or deleted. Run again."
            ) from None
        return np.asarray(np.left_shift(stored[rows], 16, dtype=np.uint32)).view(np.float32)


@dataclass(frozen=True)
class StateCache:
    """The states of one corpus at some layers, in a folder per model under `root`.

    A folder's name is a digest of the weights and the tokens, so it cannot go stale.
    """

    root: Path
    corpus: ProbeCorpus
    layers: Sequence[int]
    per_word: bool

    def files(self, model: "HiddenStates", progress: Progress) -> list[LayerFile]:
        """Return the file of each layer. The model is run only if one of them is missing."""
        key = f"{model.digest} {self.corpus.token_digest.hexdigest()} {self.per_word}".encode()
        folder = self.root / f"states-{_VERSION}-{hashlib.sha256(key).hexdigest()[:24]}"
        bounds = self.corpus.bounds if self.per_word else np.arange(len(self.corpus) + 1)
        files = [LayerFile(n, folder / f"{n}.bf16", model.widths[n], bounds) for n in self.layers]
        try:
            make_private_folder(self.root)
            make_private_folder(folder)
            # Texts can be worked out from their states, so an older, open cache is closed too.
            folder.chmod(0o700)
            with FileLock(folder / "lock", mode=0o600):
                missing = [
                    f for f in files if not f.path.exists() or f.path.stat().st_size != f.size
                ]
                if missing:
                    self._check_space(missing)
                    self._write(model, missing, progress)
        except OSError as error:
            raise FileError(
                f"Cannot keep the hidden states in {quote(str(self.root), 200)}: {error.strerror}. "
                "Free some space, or choose another `cache`."
            ) from None
        return files

    def _check_space(self, files: Sequence[LayerFile]) -> None:
        needed, free = sum(file.size for file in files), shutil.disk_usage(self.root).free
        if needed > free:
            raise FileError(
                f"The hidden states need {needed / 1e9:.1f} GB, and {quote(str(self.root), 200)} "
                f"has {free / 1e9:.1f} GB free. Choose another `cache`, or fewer `layers`."
            )

    def _write(self, model: "HiddenStates", files: Sequence[LayerFile], progress: Progress) -> None:
        """Write each file under a temporary name, and rename it once it is complete."""
        total, numbers = len(self.corpus), [file.number for file in files]
        progress.expect(total)
        with ExitStack() as stack:
            streams = []
            for file in files:
                partial = file.path.with_name(f"{PARTIAL}{file.number}")
                stack.callback(partial.unlink, missing_ok=True)
                make_private_file(partial)
                streams.append(stack.enter_context(partial.open("wb")))
            for start in range(0, total, _SENTENCES_AT_ONCE):
                texts = [*map(self.corpus.text, range(total)[start : start + _SENTENCES_AT_ONCE])]
                for at, layers in model.pooled(texts, numbers, per_word=self.per_word):
                    for file, stream, states in zip(files, streams, layers, strict=True):
                        stream.seek(2 * int(file.bounds[start + at]) * file.width)
                        stream.write(to_bfloat16(states))
                    progress.advance(progress.done + 1)
            for file, stream in zip(files, streams, strict=True):
                stream.close()
                Path(stream.name).replace(file.path)


def to_bfloat16(values: Float32s) -> bytes:
    """Return the upper half of each number, rounded. Float16 would overflow on T5's states."""
    if not np.isfinite(values).all():
        raise ModelError("The model's hidden states are not finite. Load it in float32.")
    return ((values.view(np.uint32) + 0x8000) >> 16).astype("<u2").tobytes()


@dataclass(frozen=True)
class StateChunk:
    """The states of some sentences: a row per word, or one per sentence if they are pooled."""

    sentences: Indices
    rows: Indices  # The position of each row among all the words, or sentences, of the corpus.
    bounds: Indices  # Where each sentence begins in `states`, and where the last one ends.
    states: Float32s


@dataclass
class ChunkedStates:
    """A sequence of standardised chunks. The first that are read stay in memory."""

    layer: LayerFile
    groups: list[Indices]  # The sentences of each chunk.
    pooled: bool
    mean: Float32s
    scale: Float32s  # One over each dimension's standard deviation, or 0 for a constant one.
    room: int  # How many more numbers may stay in memory.
    in_memory: dict[int, StateChunk] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.groups)

    def __iter__(self) -> Iterator[StateChunk]:
        return (self[at] for at in range(len(self)))

    def __getitem__(self, at: int) -> StateChunk:
        if (chunk := self.in_memory.get(at)) is None:
            chunk = _read_chunk(self.layer, self.groups[at], self.pooled)
            np.subtract(chunk.states, self.mean, out=chunk.states)
            np.multiply(chunk.states, self.scale, out=chunk.states)
            if chunk.states.size <= self.room:
                self.in_memory[at] = chunk
                self.room -= chunk.states.size
        return chunk


def standardise(
    layer: LayerFile, train: Indices, test: Indices, *, pooled: bool
) -> tuple[ChunkedStates, ChunkedStates]:
    """Return the training and the test states, both standardised by the moments of the first."""
    train_groups, test_groups = _split(layer, train), _split(layer, test)
    count, sums, squares = 0, np.zeros(layer.width), np.zeros(layer.width)
    for group in train_groups:
        states = _read_chunk(layer, group, pooled).states.astype(np.float64)
        count += len(states)
        sums += states.sum(axis=0)
        squares += np.einsum("nd,nd->d", states, states)
    mean = sums / count
    deviation = np.sqrt(np.maximum(squares / count - mean**2, 0))
    scale = np.divide(1, deviation, np.zeros(layer.width), where=deviation > 1e-6 * np.abs(mean))
    scaling = mean.astype(np.float32), scale.astype(np.float32)
    return (
        ChunkedStates(layer, train_groups, pooled, *scaling, NUMBERS_IN_MEMORY),
        ChunkedStates(layer, test_groups, pooled, *scaling, NUMBERS_IN_MEMORY // 4),
    )


def _split(layer: LayerFile, sentences: Indices) -> list[Indices]:
    numbers = np.cumsum(np.diff(layer.bounds)[sentences]) * layer.width
    return np.split(sentences, np.flatnonzero(np.diff(numbers // NUMBERS_PER_CHUNK)) + 1)


def _read_chunk(layer: LayerFile, sentences: Indices, pooled: bool) -> StateChunk:
    rows, lengths = rows_of(layer.bounds, sentences), np.diff(layer.bounds)[sentences]
    states, bounds = layer.read(rows), np.append(0, np.cumsum(lengths))
    if not pooled:
        return StateChunk(sentences, rows, bounds, states)
    means = (np.add.reduceat(states, bounds[:-1]) / lengths[:, None]).astype(np.float32)
    return StateChunk(sentences, sentences, np.arange(len(sentences) + 1), means)
