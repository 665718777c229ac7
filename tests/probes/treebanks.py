"""A made-up treebank, and states whose content is known."""

import numpy as np

from whyso.probes.states import LayerFile, to_bfloat16

_WORDS = {
    "DET": ["the", "a", "every"],
    "ADJ": ["old", "small", "light", "unremarkable"],
    "NOUN": ["dog", "saw", "watch", "light", "zookeeper"],
    "VERB": ["saw", "watch", "chased", "found"],
    "ADP": ["near", "with"],
    "PUNCT": ["."],
}


def treebank(count, seed=0):
    """Return so many random sentences, as the text of a CoNLL-U file."""
    rng, sentences = np.random.default_rng(seed), []
    for _ in range(count):
        words = []  # Each is its tag, and its head's own list.

        def phrase(head, *before, words=words):
            noun, tags = ["NOUN", head], [*before, "DET", *["ADJ"] * rng.integers(3)]
            words += [*([tag, noun] for tag in tags), noun]
            return noun

        verb = ["VERB", None]
        phrase(verb)
        words.append(verb)
        last = phrase(verb)
        for _ in range(rng.integers(3)):
            last = phrase(last, "ADP")
        words.append(["PUNCT", verb])
        places = {id(word): at for at, word in enumerate(words, 1)} | {id(None): 0}
        sentences.append(
            "".join(
                line(at, rng.choice(_WORDS[t]), t, places[id(h)])
                for at, (t, h) in enumerate(words, 1)
            )
        )
    return "\n".join(sentences)


def line(number, word, tag="X", head=0, misc="_"):
    return f"{number}\t{word}\t_\t{tag}\t_\t_\t{head}\tdep\t_\t{misc}\n"


def layer_of(states, bounds, folder):
    (path := folder / "layer").write_bytes(to_bfloat16(np.ascontiguousarray(states, np.float32)))
    return LayerFile(0, path, states.shape[1], np.asarray(bounds))
