"""Loading a model's source from a file: a skops archive, or an object in a Python script."""

import hashlib
import re
import sys
from collections.abc import Sequence
from importlib.util import module_from_spec, spec_from_file_location
from operator import attrgetter
from pathlib import Path

from whyso.core.errors import ModelError, cause, quote, quote_all

SCRIPT_PATTERN = re.compile(r"(.+\.py)(?::(.*))?", re.DOTALL)  # "file.py:name"


def load_skops(path: Path, trusted: Sequence[str]) -> object:
    """Open a skops file, unless it holds types that neither skops nor the user trusts."""
    from skops import io

    name = _check_exists(path)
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
    name = _check_exists(path)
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


def _check_exists(path: Path) -> str:
    """Raise unless the file exists, and return its path as messages quote it."""
    name = quote(str(path), 200)
    if not path.is_file():
        raise ModelError(f"There is no file {name}. Check the path.")
    return name
