"""Tiny models of SetFit, ONNX, spaCy, fastText and plain torch. Each builder imports its library.

A builder that takes a folder also saves its model there.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from transformers import AutoModel

from tests.tiny import saved, small, small_tokenizer

TEXT = "the soup was very good"
LONG = "the soup was hot , the cat sat on a mat . why was the rain very cold ?"
TRAINING = {
    "the soup was good": "good",
    "very good hot soup": "good",
    "yes , a good cat": "good",
    "the soup was bad": "bad",
    "very bad cold soup": "bad",
    "no , a bad cat": "bad",
    "the cat sat on the mat": "other",
    "why rain ?": "other",
}
TEXTS, CLASSES = [*TRAINING], [*TRAINING.values()]
NAMES = ["bad", "good", "other"]
NUMBERS = [NAMES.index(name) for name in CLASSES]
TOPICS = [[int("soup" in text), int("cat" in text)] for text in TEXTS]


class MeanOfWords(torch.nn.Module):
    """A classifier of the mean of its tokens' embeddings."""

    def __init__(self, labels=3):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.embedding = torch.nn.Embedding(len(small_tokenizer()), 8)
            self.head = torch.nn.Linear(8, labels)
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, input_ids, attention_mask):
        states = self.dropout(self.embedding(input_ids)) * attention_mask[..., None]
        return self.head(states.sum(1) / attention_mask.sum(1, keepdim=True))


def torch_pair():
    """(module, tokenizer)."""
    return MeanOfWords(), small_tokenizer()


def setfit_model(folder=None, head=None, targets=NUMBERS, labels=NAMES):
    """A SetFit model, by default with a logistic head. A head of torch is left untrained."""
    from sentence_transformers import SentenceTransformer
    from setfit import SetFitModel
    from sklearn.linear_model import LogisticRegression

    with TemporaryDirectory() as scratch:
        body = SentenceTransformer(str(saved(scratch, *small(AutoModel))), device="cpu")
    body.max_seq_length = 12
    model = SetFitModel(body, LogisticRegression() if head is None else head, labels=labels)
    if targets is not None and not model.has_differentiable_head:
        model.model_head.fit(model.encode(TEXTS), np.array(targets))
    if folder:
        model.save_pretrained(folder)
    return model


def spacy_pipeline(folder=None, *, components=("textcat",), config=None):
    """A blank English pipeline with categorisers, trained for a few steps.

    They count words, unless `config` is given: {} gives spaCy's default, a convolutional network.
    """
    import spacy
    from spacy.training import Example

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    for name in components:
        words = {"@architectures": "spacy.TextCatBOW.v3", "ngram_size": 1, "length": 256}
        words |= {"exclusive_classes": name == "textcat", "no_output_layer": False}
        nlp.add_pipe(name, config={"model": words} if config is None else config)
    examples = [
        Example.from_dict(nlp.make_doc(text), {"cats": {x: float(x == name) for x in NAMES}})
        for text, name in TRAINING.items()
    ]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.1 if config is None else 0.001
    for _ in range(3):
        nlp.update(examples, sgd=optimizer)
    if folder:
        nlp.to_disk(folder)
    return nlp


def fasttext_model(path=None, *, prefix="__label__", classes=CLASSES, quantize=None, **settings):
    """A supervised fastText model. `quantize` holds the arguments of that method."""
    import fasttext

    # fastText initialises only a tenth of its input matrix for each thread, and leaves the rest
    # as it finds it. So every word is given its first vector.
    words = {word for text in TEXTS for word in text.split()} | {f"w{at}" for at in range(300)}
    vectors = np.random.default_rng(0).uniform(-0.1, 0.1, (len(words) + 1, 4))
    rows = zip([*sorted(words), "</s>"], vectors, strict=True)
    with TemporaryDirectory() as scratch:
        lines, start = Path(scratch, "train.txt"), Path(scratch, "start.vec")
        texts = (TEXTS[at % len(TEXTS)] for at in range(len(classes)))
        lines.write_text("".join(f"{prefix}{a} {b}\n" for a, b in zip(classes, texts, strict=True)))
        table = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in rows)
        start.write_text(f"{len(vectors)} 4\n{table}")
        settings = {"epoch": 40, "lr": 0.5, "dim": 4, "thread": 1, "verbose": 0, **settings}
        model = fasttext.train_supervised(
            str(lines), label=prefix, pretrainedVectors=str(start), **settings
        )
    if quantize is not None:
        model.quantize(**quantize)
    if path:
        model.save_model(str(path))
    return model


def onnx_graph(text, **weights):
    """A model from ONNX's textual syntax, with these arrays as its constants."""
    import onnx.parser

    header = '<ir_version: 9, opset_import: ["": 18, "ai.onnx.ml": 3, "com.microsoft": 1]>'
    model = onnx.parser.parse_model(f"{header}\n{text}")
    arrays = (onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in weights.items())
    model.graph.initializer.extend(arrays)
    return model


def onnx_classifier(width=3, shape="batch, tokens", output="logits", last="Identity(sums)"):
    """A graph that adds up a vector for each token and its segment. `last` makes its output."""
    rng = np.random.default_rng(0)
    return onnx_graph(
        f"""classifier (int64[{shape}] input_ids, int64[{shape}] attention_mask,
                        int32[{shape}] token_type_ids) => (float[batch, {width}] {output}) {{
            words = Gather(by_word, input_ids)
            segments = Gather(by_segment, token_type_ids)
            states = Mul(words, segments)
            floats = Cast <to = 1> (attention_mask)
            mask = Unsqueeze(floats, two)
            kept = Mul(states, mask)
            sums = ReduceSum <keepdims = 0> (kept, one)
            {output} = {last}
        }}""",
        by_word=rng.normal(size=(len(small_tokenizer()), width)).astype("f"),
        by_segment=rng.normal(size=(2, width)).astype("f"),
        one=[1],
        two=[2],
    )


def onnx_of_strings():
    """A graph of the operators that skl2onnx uses for word counts and a logistic regression."""
    return onnx_graph(
        """words (string[batch, 1] text)
            => (string[batch] output_label, seq(map(string, float[])) output_probability) {
            flat = Reshape(text, row)
            tokens = com.microsoft.Tokenizer
                <mark = 0, mincharnum = 1, pad_value = "#", tokenexp = "[a-z]+"> (flat)
            counts = TfIdfVectorizer <mode = "TF", min_gram_length = 1, max_gram_length = 1,
                max_skip_count = 0, ngram_counts = [0], ngram_indexes = [0, 1],
                pool_strings = ["good", "cold"]> (tokens)
            output_label, chances = ai.onnx.ml.LinearClassifier
                <classlabels_strings = ["no", "yes"],
                coefficients = [0.0, 0.0, 2.0, -1.0], intercepts = [0.0, 0.5],
                post_transform = "SOFTMAX"> (counts)
            output_probability = ai.onnx.ml.ZipMap <classlabels_strings = ["no", "yes"]> (chances)
        }""",
        row=[-1],
    )


def onnx_session(graph=None):
    """A session of a graph, by default of `onnx_classifier`."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession((graph or onnx_classifier()).SerializeToString(), options)


def onnx_export(folder, graph=None, name="model.onnx", **config):
    """Lay a graph out as Optimum does, or with "onnx/model.onnx" as Xenova does. Give its path."""
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((graph or onnx_classifier()).SerializeToString())
    config = {"model_type": "bert", "id2label": dict(enumerate(NAMES)), **config}
    Path(folder, "config.json").write_text(json.dumps(config))
    small_tokenizer().save_pretrained(folder)
    return path


def manual_examples(folder):
    """Save into a folder the files that the manual's table names, and return its variables."""
    import joblib
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    folder = Path(folder)
    onnx_export(folder / "export")
    words = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(TEXTS, CLASSES)
    joblib.dump(words, folder / "model.joblib")
    return {
        "setfit_model": setfit_model(folder / "my-setfit"),
        "nlp": spacy_pipeline(folder / "model-best"),
        "fasttext_model": fasttext_model(folder / "model.bin"),
        "session": onnx_session(),
        "string_session": onnx_session(onnx_of_strings()),
        "module": MeanOfWords(),
        "tokenizer": small_tokenizer(),
    }
