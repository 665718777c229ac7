"""From an endpoint to a model."""

from whyso.core.errors import SettingError
from whyso.core.model import Model
from whyso.models.hosted.chooser import Chooser
from whyso.models.hosted.client import Client
from whyso.models.hosted.endpoint import Endpoint, route_of
from whyso.models.hosted.openai import Hosted
from whyso.models.hosted.predict import Predicting
from whyso.models.hosted.writer import HostedWriter
from whyso.models.options import ModelOptions


def from_endpoint(endpoint: Endpoint, options: ModelOptions) -> Model:
    """Nothing is sent yet."""
    if route_of(endpoint) == "predict":
        return Predicting(Client(endpoint), options)
    if options.device:
        raise SettingError("A hosted model takes no device. Leave it out.")
    language = Hosted(Client(endpoint), limited=options.max_tokens is not None)
    return Chooser(language, options) if options.is_prompted else HostedWriter(language, options)
