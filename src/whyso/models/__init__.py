"""The kinds of model, each behind the protocols of `whyso.core.model`.

`function`, `sklearn`, `hf`, `torch` and `hosted` each adapt one kind of source. `language` makes a
generator or a classifier of a language model, local or hosted. `files` loads a source from a file,
and `options` and `labels` apply what the user declares.
"""
