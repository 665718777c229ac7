"""Fitted scikit-learn pipelines as models.

`estimator` is the model. `outputs` interprets what a classifier returns, and `mask_scoring` scores
masks without building their texts.
"""
