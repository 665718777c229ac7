"""What a method or a kind of model in another package needs: the protocols and their checks."""

from whyso.core.columns import Column
from whyso.core.context import RunContext
from whyso.core.game import Game
from whyso.core.model import Model, ModelInfo, ModelOutput, Provenance, Runtime
from whyso.methods.base import Cost, Diagnostics, Estimate, Method
from whyso.models.options import ModelOptions
from whyso.plugins.conformance import ConformanceError
from whyso.plugins.method_checks import check_method
from whyso.plugins.model_checks import check_model

__all__ = [
    "Column",
    "ConformanceError",
    "Cost",
    "Diagnostics",
    "Estimate",
    "Game",
    "Method",
    "Model",
    "ModelInfo",
    "ModelOptions",
    "ModelOutput",
    "Provenance",
    "RunContext",
    "Runtime",
    "check_method",
    "check_model",
]
