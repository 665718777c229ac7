"""Language models, local or hosted, as text generators and as prompted classifiers.

`base` says what is asked of a language model, and makes its prompts from inputs. A `generator` is
scored on one fixed output, word by word, or else by comparing what it writes anew. A classifier
(`prompted`) is scored on its labels. `replies` parses and compares what either writes, and `rivals`
chooses the tokens that an output is set against.
"""
