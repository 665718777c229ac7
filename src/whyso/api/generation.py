"""Finishing the explanation of a generated text."""

import numpy as np
from msgspec.structs import replace

from whyso.core.bodies import Weights
from whyso.core.explanation import Explanation
from whyso.core.model import Binding


def finish_generation(why: Explanation, bound: Binding) -> Explanation:
    """Make the output's words the targets. The whole output's weights stay in the last row."""
    words = tuple(each for each in why.targets if each != why.target) or why.targets
    body = why.body
    if type(body) is Weights and body.stderr and not body.tradeoff and words != why.targets:
        body = replace(body, values=_adding_up(body.values, body.stderr))
    return replace(why, targets=words, body=body, output=bound.output, versus=bound.foil)


def _adding_up(
    table: tuple[tuple[float, ...], ...], stderr: tuple[tuple[float, ...], ...]
) -> tuple[tuple[float, ...], ...]:
    """Make the words' weights add up to the whole's, which is known better, by their variances."""
    values, variances = np.array(table), np.array(stderr[:-1]) ** 2 + 1e-300
    values[:-1] += (values[-1] - values[:-1].sum(axis=0)) * variances / variances.sum(axis=0)
    return tuple(map(tuple, values.tolist()))
