"""Calling an onnxruntime session."""

from typing import Any

import numpy as np

from whyso.models.tokens.encoders import Arrays

EMBEDDINGS = ("sentence_embedding", "last_hidden_state", "token_embeddings")
_NUMPY_TYPES = {"float": "float32", "double": "float64", "string": "object"}


class Graph:
    """A session, with its inputs and outputs by name."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self.inputs = {each.name: each for each in session.get_inputs()}
        self.outputs = {each.name: each for each in session.get_outputs()}

    @property
    def takes_strings(self) -> bool:
        """Whether it has a tokenizer of its own."""
        return any(each.type == "tensor(string)" for each in self.inputs.values())

    @property
    def gives_embeddings(self) -> bool:
        """Whether it gives embeddings, and no scores."""
        return bool(self.find_output(*EMBEDDINGS)) and not self.find_output("logit", "prob")

    @property
    def fixed_length(self) -> int | None:
        """The number of tokens that it takes, where it was exported for just one."""
        shapes = (each.shape for each in self.inputs.values() if len(each.shape) == 2)
        return next((shape[1] for shape in shapes if isinstance(shape[1], int)), None)

    def find_output(self, *parts: str) -> str | None:
        """Return the first output with one of these in its name, trying them in order."""
        return next((name for part in parts for name in self.outputs if part in name.lower()), None)

    def run(self, output: str, batch: Arrays) -> Any:
        """Return one output for a batch, whose arrays are converted to the types that it takes."""
        from onnxruntime import RunOptions

        options = RunOptions()
        options.log_severity_level = 4  # A failure is raised, and need not be printed too.
        feed = {name: np.asarray(array, self._type_of(name)) for name, array in batch.items()}
        return self._session.run([output], feed, options)[0]

    def _type_of(self, name: str) -> str:
        own: str = self.inputs[name].type.removeprefix("tensor(").removesuffix(")")
        return _NUMPY_TYPES.get(own, own)
