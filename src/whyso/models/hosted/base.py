"""The base class of hosted models."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from whyso.core.model import Model, ModelInfo, ModelOutput
from whyso.core.types import Input
from whyso.models.hosted.client import Client
from whyso.models.hosted.endpoint import Endpoint
from whyso.models.options import ModelOptions


class HostedModel(ABC):
    """A model on a server. It may remember facts about the server, but nothing of a run."""

    info: ModelInfo

    def __init__(self, endpoint: Endpoint, options: ModelOptions) -> None:
        self.source = Client(endpoint)
        self._options = options

    @abstractmethod
    def new_session(self) -> Model:
        """Return the model that sends the requests of one run."""

    def score(self, inputs: Sequence[Input]) -> ModelOutput:
        """Score inputs as a run of their own."""
        return self.new_session().score(inputs)

    def uncached(self) -> Self:
        """Return the same model without its cache of replies."""
        return type(self)(replace(self.source.endpoint, cache=None), self._options)
