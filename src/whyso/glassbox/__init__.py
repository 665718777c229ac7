"""Glass boxes: text classifiers that can be read whole."""

import lazy_loader

# Lazily, since scikit-learn takes a second to import. The names are in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
