"""The kinds of model, each behind the protocols of `whyso.core.model`.

`function`, `sklearn`, `hf`, `setfit`, `torch`, `onnx`, `spacy`, `fasttext` and `hosted` each adapt
one kind of source. `language` makes a generator or a classifier of a language model, local or
hosted, and `tokens` is what `onnx` and `torch` share. `saved` finds the files behind a name,
`files` loads a source from one, and `options` and `labels` apply what the user declares.
"""
