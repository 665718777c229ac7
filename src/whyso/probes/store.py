"""Hidden states on disk: a file per layer, in bfloat16, with a row per word or per text."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from whyso.core.errors import FileError, ModelError, quote
from whyso.core.files import PARTIAL
from whyso.core.progress import Progress
from whyso.core.protection import make_private_file, make_private_folder
from whyso.core.types import Float32s, Indices
from whyso.probes.corpus import Corpus

if TYPE_CHECKING:
    from whyso.models.hf.states import HiddenStates

VERSION = 1  # Part of each folder's name, so that another layout is never misread.
_WINDOW = 4_096  # Sentences that are sorted into batches together.


@dataclass(frozen=True)
class Layer:
    """Read by the sentence, and never mapped, since mapped pages would count as memory."""

    path: Path
    width: int
    bounds: Indices

    def read(self, sentences: Indices) -> Float32s:
        starts = self.bounds[sentences]
        lengths = self.bounds[sentences + 1] - starts
        halves = np.empty((lengths.sum(), self.width), dtype="<u2")
        with self.path.open("rb", buffering=0) as file:
            for start, length, end in zip(starts, lengths, np.cumsum(lengths), strict=True):
                file.seek(2 * int(start) * self.width)
                if file.readinto(halves[end - length : end].data) != 2 * length * self.width:
                    raise FileError(f"{quote(str(self.path), 200)} was cut short. Run again.")
        return np.left_shift(halves, 16, dtype=np.uint32).view(np.float32)


class Store:
    """A folder's name is a digest of the weights and the tokens, so it cannot go stale."""

    def __init__(self, root: Path, corpus: Corpus, tokens: str, *, per_word: bool) -> None:
        self._root, self._corpus, self._tokens, self._per_word = root, corpus, tokens, per_word
        self.bounds = corpus.bounds if per_word else np.arange(len(corpus) + 1)

    def layers(
        self, states: "HiddenStates", wanted: Sequence[int], progress: Progress
    ) -> dict[int, Layer]:
        """Runs the model only if one of them is not there yet."""
        key = f"{states.digest} {self._tokens} {self._per_word}".encode()
        folder = self._root / f"states-{VERSION}-{hashlib.sha256(key).hexdigest()[:24]}"
        found = {n: Layer(folder / f"{n}.bf16", states.widths[n], self.bounds) for n in wanted}
        with _on_disk(self._root):
            make_private_folder(self._root)
            make_private_folder(folder)
            # Texts can be worked out from their states, so an older, open cache is closed too.
            folder.chmod(0o700)
            with FileLock(folder / "lock", mode=0o600):
                missing = {
                    n: layer
                    for n, layer in found.items()
                    if not layer.path.exists() or layer.path.stat().st_size != self._size(layer)
                }
                if missing:
                    self._write(states, missing, progress)
        return found

    def _size(self, layer: Layer) -> int:
        return 2 * int(self.bounds[-1]) * layer.width

    def _write(self, states: "HiddenStates", layers: dict[int, Layer], progress: Progress) -> None:
        needed, free = sum(map(self._size, layers.values())), shutil.disk_usage(self._root).free
        if needed > free:
            raise FileError(
                f"The hidden states need {needed / 1e9:.1f} GB, and {quote(str(self._root), 200)} "
                f"has {free / 1e9:.1f} GB free. Choose another `cache`, or fewer `layers`."
            )
        partial = {n: each.path.with_name(f"{PARTIAL}{n}") for n, each in layers.items()}
        total, done = len(self._corpus), 0
        progress.expect(total)
        with ExitStack() as stack:
            for path in partial.values():
                stack.callback(path.unlink, missing_ok=True)
                make_private_file(path)
            files = {n: stack.enter_context(path.open("wb")) for n, path in partial.items()}
            for start in range(0, total, _WINDOW):
                texts = [*map(self._corpus.text, range(start, min(start + _WINDOW, total)))]
                for at, by_layer in states.pooled(texts, [*layers], per_word=self._per_word):
                    for (n, file), values in zip(files.items(), by_layer, strict=True):
                        file.seek(2 * int(self.bounds[start + at]) * layers[n].width)
                        file.write(_halved(values))
                    progress.advance(done := done + 1)
            for n, file in files.items():
                file.close()
                partial[n].replace(layers[n].path)


def _halved(values: Float32s) -> bytes:
    """The upper half of each number, rounded. Float16 would overflow on T5's states."""
    if not np.isfinite(values).all():
        raise ModelError("The model's hidden states are not finite. Load it in float32.")
    return ((values.view(np.uint32) + 0x8000) >> 16).astype("<u2").tobytes()


@contextmanager
def _on_disk(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(
            f"Cannot keep the hidden states in {quote(str(root), 200)}: {error.strerror}. Free "
            "some space, or choose another `cache`."
        ) from None
