"""The verdict on a probe's curve."""

from whyso.probes.result import Curve
from whyso.probes.wording import describe_verdict


def test_a_verdict_has_the_figures_of_its_own_layer_and_tells_ties():
    def verdict(values, untrained):
        curve = Curve(values, (0.02,) * 3, untrained, baseline=0.5)
        return describe_verdict("word", curve, 1, [0, 3, 4])

    assert verdict((0.7, 0.9996, 0.8), (0.75, 0.6, 0.55)) == (
        "Layer 3 labels 99.96% (±2.0) rightly, against 50.0% for each word's commonest label and "
        "60.0% for an untrained model."
    )
    tied = verdict((0.7, 0.9, 0.89), (0.89, 0.6, 0.55))
    assert "ties with layer 4," in tied and "than layer 0 of an untrained model would" in tied
