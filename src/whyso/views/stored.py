"""The files that `whyso.load` opens."""

from whyso.core.attention import Attention
from whyso.core.attention_storage import as_archive
from whyso.core.storage import Stored, to_json


def json_file(result: Stored, theme: str) -> str:
    return to_json(result)


def npz_file(attention: Attention, theme: str) -> bytes:
    return as_archive(attention)
