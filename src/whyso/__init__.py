"""Why a language model gave its answer, and how far that explanation can be believed."""

from importlib import import_module
from typing import TYPE_CHECKING

from whyso.core.errors import BudgetError, Error, FileError, InputError, ModelError, SettingError
from whyso.core.version import __version__

if TYPE_CHECKING:
    from whyso import glassbox
    from whyso.api.attention import read_attention
    from whyso.api.compare import compare
    from whyso.api.explain import explain, explain_many
    from whyso.api.pick import pick
    from whyso.api.sources import model
    from whyso.audits.audit import audit
    from whyso.core.attention import Attention
    from whyso.core.audit import Audit
    from whyso.core.comparison import Comparison
    from whyso.core.evaluation import Evaluation
    from whyso.core.explanation import Explanation
    from whyso.core.glassbox import GlassBox, Overview, Tradeoff
    from whyso.core.probing import Probing
    from whyso.core.storage import load
    from whyso.core.targets import Output, Span
    from whyso.core.testimony import Testimony
    from whyso.evaluation.attention.evaluate import evaluate_attention
    from whyso.evaluation.case import Case
    from whyso.evaluation.evaluate import evaluate
    from whyso.evaluation.readable.overview import overview
    from whyso.evaluation.readable.training import fit_glassbox, size_up
    from whyso.evaluation.shortcuts import plant
    from whyso.evaluation.words.examine import cross_examine
    from whyso.methods.attention import PooledAttention
    from whyso.methods.gradients import IntegratedGradients
    from whyso.methods.interactions import Interactions
    from whyso.methods.lime import Lime
    from whyso.methods.occlusion import Occlusion
    from whyso.methods.search.anchor import Anchor
    from whyso.methods.search.counterfactual import Counterfactual
    from whyso.methods.search.sufficient import Sufficient
    from whyso.methods.shapley import Shapley
    from whyso.models.hosted.endpoint import Endpoint
    from whyso.probes.probe import probe
    from whyso.units.reasons import PoorReasons

__all__ = [
    "Anchor",
    "Attention",
    "Audit",
    "BudgetError",
    "Case",
    "Comparison",
    "Counterfactual",
    "Endpoint",
    "Error",
    "Evaluation",
    "Explanation",
    "FileError",
    "GlassBox",
    "InputError",
    "IntegratedGradients",
    "Interactions",
    "Lime",
    "ModelError",
    "Occlusion",
    "Output",
    "Overview",
    "PooledAttention",
    "PoorReasons",
    "Probing",
    "SettingError",
    "Shapley",
    "Span",
    "Sufficient",
    "Testimony",
    "Tradeoff",
    "__version__",
    "audit",
    "compare",
    "cross_examine",
    "evaluate",
    "evaluate_attention",
    "explain",
    "explain_many",
    "fit_glassbox",
    "glassbox",
    "load",
    "model",
    "overview",
    "pick",
    "plant",
    "probe",
    "read_attention",
    "size_up",
]

_HOMES = {
    "Anchor": "methods.search.anchor",
    "Attention": "core.attention",
    "Audit": "core.audit",
    "Case": "evaluation.case",
    "Comparison": "core.comparison",
    "Counterfactual": "methods.search.counterfactual",
    "Endpoint": "models.hosted.endpoint",
    "Evaluation": "core.evaluation",
    "Explanation": "core.explanation",
    "GlassBox": "core.glassbox",
    "IntegratedGradients": "methods.gradients",
    "Interactions": "methods.interactions",
    "Lime": "methods.lime",
    "Occlusion": "methods.occlusion",
    "Output": "core.targets",
    "Overview": "core.glassbox",
    "PooledAttention": "methods.attention",
    "PoorReasons": "units.reasons",
    "Probing": "core.probing",
    "Shapley": "methods.shapley",
    "Span": "core.targets",
    "Sufficient": "methods.search.sufficient",
    "Testimony": "core.testimony",
    "Tradeoff": "core.glassbox",
    "audit": "audits.audit",
    "compare": "api.compare",
    "cross_examine": "evaluation.words.examine",
    "evaluate": "evaluation.evaluate",
    "evaluate_attention": "evaluation.attention.evaluate",
    "explain": "api.explain",
    "explain_many": "api.explain",
    "fit_glassbox": "evaluation.readable.training",
    "load": "core.storage",
    "model": "api.sources",
    "overview": "evaluation.readable.overview",
    "pick": "api.pick",
    "plant": "evaluation.shortcuts",
    "probe": "probes.probe",
    "read_attention": "api.attention",
    "size_up": "evaluation.readable.training",
}

if not TYPE_CHECKING:  # Hidden, so that a type checker still reports a misspelt name.

    def __getattr__(name):
        if name == "glassbox":
            return import_module("whyso.glassbox")
        if name not in _HOMES:
            raise AttributeError(f"module 'whyso' has no attribute {name!r}")
        return getattr(import_module(f"whyso.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
