"""Glass boxes: text classifiers that are small and simple enough for a person to read whole.

- Stored data: `structures` and `result`. `kinds` is the table of the four kinds.
- Learning: `learners`.
- Running: `inference`, as a whyso `model` or as scikit-learn `classifiers`.
- Accuracy against size: `fit`, with `holdout` and `wording`.
- How readable any model is: `overview`, with `cards` and `pipelines`.
"""

import lazy_loader

# Lazily, since scikit-learn takes a second to import. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
