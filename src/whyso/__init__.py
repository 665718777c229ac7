"""Why a language model gave its answer, and how far that explanation can be believed."""

import lazy_loader

# The public names are listed once, in __init__.pyi. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
