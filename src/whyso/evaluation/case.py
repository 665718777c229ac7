"""`Case`, the argument that `evaluate` passes to a user's own method."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyso.core.errors import InputError
from whyso.core.records import Feature
from whyso.core.types import Floats, Input, Scores
from whyso.evaluation.sampling import Instance


class Case:
    """One row to explain, as `whyso.evaluate` passes it to a method of your own.

    Attributes:
        input: The text, or the pair of texts.
        features: The parts that need a weight, each with its `text`, `field` and `spans`.
        target: The label to explain.
        column: The position of that label among the model's scores.
        seed: The seed for whatever the method draws at random.
        model: Your own model, or its randomised copy. Direct calls to it are not counted.

    Examples:
        >>> def word_lengths(case):
        ...     return [len(feature.text) for feature in case.features]
        >>> def model(texts):
        ...     return [len(text) for text in texts]
        >>> [*whyso.evaluate(model, ["a good film"], [word_lengths]).results]
        ['word_lengths', 'random']
    """

    def __init__(self, instance: Instance) -> None:
        self._game, self._runner = instance.game, instance.runner
        self.input: Input = instance.document.input
        self.features: tuple[Feature, ...] = instance.segments.features
        self.target, self.column, self.seed = instance.target, instance.column, instance.seed
        self.model: Any = instance.model.source

    def predict(self, inputs: Sequence[Input]) -> Scores:
        """Score inputs with the model. Each new input counts as one call of the method.

        Args:
            inputs: A list of texts, or of pairs of texts.

        Returns:
            An array of (inputs, labels).

        Raises:
            InputError: If `inputs` is one text and not a list.
            ModelError: If the model fails, or gives scores that cannot be used.

        Examples:
            >>> def each_word_alone(case):
            ...     return case.predict([each.text for each in case.features])[:, case.column]
            >>> def model(texts):
            ...     return [len(text) for text in texts]
            >>> result = whyso.evaluate(model, ["a good film"], [each_word_alone])
            >>> result.results["each_word_alone"].calls
            3.0
        """
        if isinstance(inputs, str):
            raise InputError("predict takes a list of texts. Put the text in a list.")
        return self._runner.score([str(x) if isinstance(x, str) else x for x in inputs])

    def score(self, masks: Any) -> Floats:
        """Score the input with some features deleted. Each new mask counts as one call.

        Args:
            masks: One mask or a list of them. A mask has an entry per feature: True keeps the
                feature, and False deletes it.

        Returns:
            The target's score for each mask.

        Raises:
            InputError: If a mask has the wrong length.
            ModelError: If the model fails, or gives scores that cannot be used.

        Examples:
            >>> import numpy as np
            >>> def leave_one_out(case):
            ...     count = len(case.features)
            ...     return case.score(np.ones(count)) - case.score(1 - np.eye(count))
            >>> def model(texts):
            ...     return [len(text) for text in texts]
            >>> result = whyso.evaluate(model, ["a good film"], [leave_one_out])
            >>> result.results["leave_one_out"].calls
            3.0
        """
        rows = np.atleast_2d(np.asarray(masks, dtype=bool))
        if rows.shape[1:] != (len(self.features),):
            raise InputError(f"A mask needs {len(self.features)} entries, one for each feature.")
        return self._game(rows)[:, self.column]
