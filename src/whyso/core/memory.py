"""Running out of memory: recognising it, and going on in smaller batches."""

import copy
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, takewhile
from typing import Self, TypeVar

from whyso.core.errors import ModelError, cause

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")
# Torch has a class for a full GPU. On a processor and on MPS it raises a plain RuntimeError.
_MESSAGES = re.compile(
    r"out ?of ?memory|(can't|failed to) allocate memory|not enough memory|ALLOC_FAILED"
    r"|Invalid buffer size",
    re.IGNORECASE,
)


class OutOfMemory(ModelError):
    """The model lacks the memory for what it was given."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Tell whether an error, or the one that caused it, says that memory ran out."""
    if isinstance(error, RuntimeError) and _MESSAGES.search(f"{type(error).__name__} {error}"):
        return True
    return error is not None and (
        isinstance(error, MemoryError) or is_out_of_memory(error.__cause__)
    )


@contextmanager
def reporting_memory() -> Iterator[None]:
    """Turn any way of running out of memory into an `OutOfMemory`, which names the way out."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OutOfMemory) or not is_out_of_memory(error):
            raise
        raise OutOfMemory(
            f"The model ran out of memory on a single input ({cause(error)}). Give a shorter "
            'input or free some memory, or load the model with dtype="bfloat16", with '
            'device_map="auto" or on another device.'
        ) from error


class BatchLimit:
    """The size that one run's batches keep to, once a larger one has run out of memory."""

    def __init__(self) -> None:
        self._most = sys.maxsize

    def run(
        self,
        batch: Sequence[_Item],
        call: Callable[[list[_Item]], _Output],
        size_of: Callable[[_Item], int] = lambda _: 1,
    ) -> Iterator[tuple[list[_Item], _Output]]:
        """Yield the parts of a batch in order, each with what `call` returns for it.

        The batch stays whole if it can. A part that runs out of memory is halved.

        Raises:
            OutOfMemory: If one item alone does not fit.
        """
        done = 0
        while done < len(batch):
            sizes = accumulate(size_of(batch[at]) for at in range(done, len(batch)))
            totals = [*takewhile(lambda total: total <= self._most, sizes)]
            part = [*batch[done : done + max(1, len(totals))]]
            try:
                with reporting_memory():
                    output = call(part)
            except OutOfMemory:
                if len(part) == 1:
                    raise
                # The next try waits until this block ends: the traceback holds the tensors.
                self._most = totals[len(part) // 2 - 1]
                continue
            done += len(part)
            yield part, output


class KeepsBatchLimit:
    """The base of a model that forms its own batches, and has one `BatchLimit` for each run."""

    _session_limit: BatchLimit | None = None

    def new_session(self) -> Self:
        """Return a copy for one run."""
        session = copy.copy(self)
        session._session_limit = BatchLimit()
        return session

    @property
    def _batch_limit(self) -> BatchLimit:
        """The run's limit. Outside a run, each call has a new one."""
        return self._session_limit or BatchLimit()
