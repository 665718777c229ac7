"""Choosing the kind of model for an endpoint."""

from whyso.core.errors import SettingError
from whyso.core.model import Model
from whyso.models.hosted.classifier import HostedClassifier
from whyso.models.hosted.endpoint import Endpoint, route_of
from whyso.models.hosted.openai import HostedGenerator
from whyso.models.hosted.predict import PredictModel
from whyso.models.options import ModelOptions


def from_endpoint(endpoint: Endpoint, options: ModelOptions) -> Model:
    """Return the model for an endpoint's route and these options. No request is sent."""
    if route_of(endpoint) == "predict":
        return PredictModel(endpoint, options)
    if options.device:
        raise SettingError("A hosted model takes no device. Leave it out.")
    if options.is_prompted:
        return HostedClassifier(endpoint, options)
    return HostedGenerator(endpoint, options)
