"""lime and shap on DistilBERT, each at its defaults."""

import numpy as np

from benchmarks.common import batched_predict, distilbert
from whyso.models.hf.kernels import fastest_kernels

_TOKENS_AT_ONCE = 2_048


class Predict:
    """A kind predict function: it runs each distinct text once, in batches of like length."""

    def __init__(self, source=None):
        self.known, self.source = {}, source or distilbert()

    def __call__(self, texts):
        texts = [" ".join(text.split()) for text in texts]
        if fresh := [text for text in dict.fromkeys(texts) if text not in self.known]:
            lengths = [len(ids) for ids in self.source[1](fresh)["input_ids"]]
            fresh = [fresh[at] for at in np.argsort(lengths, kind="stable")]
            batch = int(np.clip(_TOKENS_AT_ONCE // np.mean(lengths), 8, 64))
            scores = batched_predict(fresh, batch=batch, source=self.source)
            self.known.update(zip(fresh, scores, strict=True))
        return np.array([self.known[text] for text in texts])


def hurried():
    """The matrix library that whyso would choose. It gives the same float32 scores, sooner."""
    return fastest_kernels(distilbert()[0])


def lime_weights(text, label, predict, samples=5_000, seed=0):
    """For every distinct word, not only the ten that lime shows."""
    from lime.lime_text import LimeTextExplainer

    found = LimeTextExplainer(random_state=seed).explain_instance(
        text, predict, [label], num_features=1_000, num_samples=samples
    )
    return {str(word): weight for word, weight in found.as_list(label)}


def shap_weights(text, label, predict):
    """For each token, in order."""
    import shap

    found = shap.Explainer(predict, distilbert()[1], seed=0)([text], silent=True)
    weights = zip(found.data[0], found.values[0, :, label].tolist(), strict=True)
    return [[str(token), weight] for token, weight in weights]
