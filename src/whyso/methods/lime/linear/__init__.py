"""The estimators of LIME's default: a linear surrogate with a weight for every feature.

To add one, write an `Estimator` of a `LinearProblem`, and say in `choice.py` when it is used.
"""
