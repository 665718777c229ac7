"""The memo of what trial passes have shown of each network, so that no later call repeats them.

It holds nothing that depends on an input or a run.
"""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from whyso.models.hf.pruning import LastLayerPruning


@dataclass
class NetworkFacts:
    """What is known of one network, for as long as its `structure` stays the same."""

    structure: object
    pruning: LastLayerPruning | None = None  # None until it has been looked for.
    hooks_verified: bool = False  # Whether attention hooks were seen to leave its output as it is.


_memo: WeakKeyDictionary[Any, NetworkFacts] = WeakKeyDictionary()


def facts_about(network: Any) -> NetworkFacts:
    """Return a network's entry. It is new once a module, a weight or a setting is replaced."""
    parts = (*network.modules(), *network.parameters())
    structure = [*map(id, parts)], repr(vars(network.config))
    facts = _memo.get(network)
    if facts is None or facts.structure != structure:
        facts = _memo[network] = NetworkFacts(structure)
    return facts
