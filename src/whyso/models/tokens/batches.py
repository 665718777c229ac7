"""Running a network in batches, such that each input gets the output that it has alone."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from whyso.core.types import Floats
from whyso.models.tokens.encoders import Arrays

_MAX_TOKENS = 4_096  # In one batch.
_ROWS_TO_VERIFY = 8
_TOLERANCE = 2e-5  # As a share of the largest output.


class Batcher:
    """Batches inputs of one length, so that none is padded. It belongs to one run.

    Its first batches are also run an input at a time. Where the two differ, as under dynamic
    quantisation, or where a batch fails, every input from then on runs alone.
    """

    def __init__(self) -> None:
        self._verified = 0
        self._runs_alone = False

    def run(self, rows: Sequence[Arrays], forward: Callable[[Arrays], Floats]) -> Floats:
        """Return a row of outputs for each input. `forward` gives those of a stacked batch."""
        groups = defaultdict(list)
        for at, row in enumerate(rows):
            groups[tuple(each.shape for each in row.values())].append(at)
        outputs: dict[int, Floats] = {}
        for group in groups.values():
            tokens = max(each.size for each in rows[group[0]].values())
            size = max(1, _MAX_TOKENS // max(tokens, 1))
            while group:
                count = size if self._verified >= _ROWS_TO_VERIFY else min(size, _ROWS_TO_VERIFY)
                batch, group = group[:count], group[count:]
                found = self._run_batch([rows[at] for at in batch], forward)
                outputs.update(zip(batch, found, strict=True))
        return np.array([outputs[at] for at in range(len(rows))])

    def _run_batch(self, rows: list[Arrays], forward: Callable[[Arrays], Floats]) -> Floats:
        together = None
        if len(rows) > 1 and not self._runs_alone:
            try:
                together = forward(stack(rows))
            except Exception:  # If an input is at fault, it fails again below.
                self._runs_alone = True
        if together is not None and self._verified >= _ROWS_TO_VERIFY:
            return together
        alone = np.concatenate([forward(stack([row])) for row in rows])
        if together is not None:
            allowed = _TOLERANCE * max(1.0, float(np.abs(alone).max()))
            if together.shape == alone.shape and np.abs(together - alone).max() <= allowed:
                self._verified += len(np.unique(alone, axis=0)) - 1  # Equal rows show nothing.
            else:
                self._runs_alone = True
        return alone


def stack(rows: Sequence[Arrays]) -> Arrays:
    """Make a batch of inputs whose arrays have the same shapes."""
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
