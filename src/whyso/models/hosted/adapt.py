"""Choosing the kind of model for an endpoint."""

from whyso.core.model import Model
from whyso.models.hosted.classifier import HostedClassifier
from whyso.models.hosted.classify import ClassifyModel, ModerationModel
from whyso.models.hosted.endpoint import Endpoint, Route, route_of
from whyso.models.hosted.generator import HostedGenerator
from whyso.models.hosted.hf_inference import InferenceClassifier, InferenceZeroShot
from whyso.models.hosted.judge import HostedJudge
from whyso.models.hosted.pairs import RerankModel, ScoreModel, SimilarityModel
from whyso.models.hosted.predict import PredictModel
from whyso.models.hosted.scoring import ScoringModel
from whyso.models.options import ModelOptions

_SCORING_MODELS: dict[Route, type[ScoringModel]] = {
    "predict": PredictModel,
    "classify": ClassifyModel,
    "moderations": ModerationModel,
    "score": ScoreModel,
    "rerank": RerankModel,
    "similarity": SimilarityModel,
    "hf-inference": InferenceClassifier,
}


def from_endpoint(endpoint: Endpoint, options: ModelOptions) -> Model:
    """Return the model for an endpoint's route and these options. No request is sent."""
    options.refuse("is hosted", "device revision dtype device_map")
    route = route_of(endpoint)
    if route == "hf-inference" and options.hypothesis_template is not None:
        return InferenceZeroShot(endpoint, options)
    if route == "hf-inference" and options.task == "similarity":
        return SimilarityModel(endpoint, options)
    if route in _SCORING_MODELS:
        return _SCORING_MODELS[route](endpoint, options)
    if options.verdict is not None:
        return HostedJudge(endpoint, options)
    if options.is_prompted:
        return HostedClassifier(endpoint, options)
    return HostedGenerator(endpoint, options)
