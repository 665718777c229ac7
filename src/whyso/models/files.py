"""Loading a model's source from a file: a skops archive, a pickle, or a Python script."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping, Sequence
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path

from whyso.core.errors import ModelError, cause, quote, quote_all, require

SCRIPT_PATTERN = re.compile(r"(.+\.py)(?::(.*))?", re.DOTALL)  # "file.py:name"
_PICKLES = (".pkl", ".pickle", ".joblib")
_TORCH_PICKLES = (".pt", ".pth", ".ckpt")


def require_pickle_allowed(what: str, allowed: bool) -> None:
    """Raise unless the user allows pickles. `what` begins the message, and says what is one."""
    if not allowed:
        raise ModelError(
            f"{what}, and loading a pickle can run any code. If you trust it, load it with "
            "whyso.model(..., allow_pickle=True), or --allow-pickle."
        )


def is_pickle(path: Path) -> bool:
    """Tell a pickle by its name, which may end in that of a compression."""
    suffixes = [each.lower() for each in path.suffixes[-2:]]
    if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on long names)
        return any(each in _PICKLES + _TORCH_PICKLES for each in suffixes)
    return path.suffix in _PICKLES  # A hub name may end in a language's code, such as ".pt".


def load_pickle(path: Path, allowed: bool) -> object:
    """Open a file of pickle, joblib or `torch.save`, if the user allows that."""
    what = f"{quote(str(path), 200)} is a pickle, unlike a file from skops.io.dump"
    require_pickle_allowed(what, allowed)
    name = check_exists(path)
    if path.suffix.lower() in _TORCH_PICKLES:
        require("hf", "A torch file", "torch")
        from whyso.models.torch.calling import load_whole

        load = load_whole
    else:
        import joblib

        load = joblib.load
    try:
        loaded = load(path)
    except Exception as error:
        raise ModelError(
            f"Cannot load {name} ({cause(error)}). If it needs code of your own, load it in a "
            "script and pass file.py:name."
        ) from error
    if isinstance(loaded, Mapping | str):
        raise ModelError(
            f"{name} holds a {type(loaded).__name__}, such as a network's weights, and no model. "
            "Build the model from it in a script, and pass file.py:name."
        )
    return loaded


def load_skops(path: Path, trusted: Sequence[str]) -> object:
    """Open a skops file, unless it holds types that neither skops nor the user trusts."""
    from skops import io

    name = check_exists(path)
    try:
        untrusted = sorted(set(io.get_untrusted_types(file=path)) - set(trusted))
        if not untrusted:
            return io.load(path, trusted=list(trusted))
    except Exception as error:
        raise ModelError(
            f"Cannot open {name} as a skops file ({cause(error)}). "
            "Save the pipeline again with skops.io.dump."
        ) from error
    raise ModelError(
        f"{name} holds types that could run code or crash when loaded: {quote_all(untrusted)}. "
        "If you trust the file, name each with --trusted, or in whyso.model(path, trusted=[...])."
    )


def load_object(path: Path, attribute: str) -> object:
    """Run a Python file and take one object from it."""
    name = check_exists(path)
    path = path.resolve()
    module_name = f"_whyso_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = spec_from_file_location(module_name, path)
    if spec is None or spec.loader is None:
        raise ModelError(f"{name} is not a Python file. Give the model as file.py:name.")
    module = sys.modules[module_name] = module_from_spec(spec)
    # As when it is run as a script, it may import the files beside it, now or when called.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    arguments, sys.argv = sys.argv, [str(path)]  # It may parse arguments, and ours are not its.
    try:
        # From the source: cached bytecode misses an edit within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise ModelError(f"{name} failed as it ran ({cause(error)}). Fix it first.") from error
    finally:
        sys.argv = arguments
    try:
        return attrgetter(attribute)(module)
    except AttributeError:
        public = [key for key in vars(module) if not key.startswith("_")]
        missing = f"{name} does not define {quote(attribute)}. " if attribute else ""
        raise ModelError(
            f"{missing}Give the model as file.py:name, with one of: {quote_all(public)}."
        ) from None


def check_exists(path: Path) -> str:
    """Raise unless the file exists, and return its path as messages quote it."""
    name = quote(str(path), 200)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on long names)
        raise ModelError(f"There is no file {name}. Check the path.")
    return name
