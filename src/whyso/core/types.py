"""Names for the plain values and arrays that pass between the pieces."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Label: TypeAlias = str | int | float | bool
FieldName: TypeAlias = str | int
Span: TypeAlias = tuple[int, int]
Input: TypeAlias = str | tuple[str, ...] | Mapping[str, Any]

Task: TypeAlias = Literal["single-label", "multi-label", "regression"]
Output: TypeAlias = Literal["probability", "margin", "score"]
Scale: TypeAlias = Literal["log-odds", "probability", "margin", "score"]

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Masks: TypeAlias = NDArray[np.bool_]  # (masks, features); True keeps a feature
Scores: TypeAlias = Floats  # (inputs, labels), as the model gives them
