"""Fitted scikit-learn pipelines as models.

`estimator` is the model. `columns` and `decisions` interpret what a classifier returns. `counts`
and `linear` score masks without building their texts, and `inspection` reads a simple model's
weights.
"""
