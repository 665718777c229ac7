"""The files that `whyso.load` opens."""

from typing import Any

from whyso.core.storage import to_json


def json_file(result: Any, theme: str) -> str:
    return to_json(result)
