"""Type aliases for the plain values and arrays that pass between the packages."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from pandas import DataFrame, Series
    from PIL.Image import Image

Label: TypeAlias = str | int | float | bool
FieldName: TypeAlias = str | int
Span: TypeAlias = tuple[int, int]
Input: TypeAlias = Union[str, tuple[str, ...], Mapping[str, Any], NDArray[Any], "Image"]
UserInput: TypeAlias = Union[
    Input, "os.PathLike[str]", list[dict[str, Any]], list[str], "Series[Any]", "DataFrame"
]

Task: TypeAlias = Literal["single-label", "multi-label", "regression", "generation"]
OutputKind: TypeAlias = Literal["probability", "margin", "score", "log-probability"]
Scale: TypeAlias = Literal[
    "log-odds",
    "probability",
    "margin",
    "score",
    "log-probability",
    "contrast",
    "attention",
    "norm",
    "share",
    "gradient",
]

Floats: TypeAlias = NDArray[np.float64]
Float32s: TypeAlias = NDArray[np.float32]
Indices: TypeAlias = NDArray[np.intp]
Masks: TypeAlias = NDArray[np.bool_]  # (masks, features); True keeps a feature
Scores: TypeAlias = Floats  # (inputs, labels), as the model gives them
