"""Language models, local or hosted, as text generators and as prompted classifiers.

`base` says what is asked of a language model, and `prompts` makes its prompts from inputs. A
generator is scored on one fixed output, word by word, or else by `agreement` with what it writes
anew. A classifier (`prompted`) is scored by `label_scores`, where `replies` finds its label.
"""
