"""From an input to a prompt, through the user's template if there is one."""

import re
from collections.abc import Mapping
from typing import Any

from whyso.core.document import Chat
from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.types import Input
from whyso.models.language.base import Prompt

_WHY = "Explain why, in one sentence."
_PLACE = re.compile(r"\{(\w*)\}")


class Prompter:
    """Only a field's name in braces is filled in, so other braces need no escape."""

    def __init__(self, template: Any) -> None:
        self._template: Prompt | None = template
        if not isinstance(template, str | None):
            self._template = Chat.of(template).messages() if isinstance(template, list) else ""
        messages = self._template if isinstance(self._template, list) else ()
        texts = [template] if isinstance(template, str) else [each["content"] for each in messages]
        self._places = {name or "text" for text in texts for name in _PLACE.findall(text)}
        if template is not None and not self._places:
            raise SettingError(
                "A template is a text, or chat messages, with a place such as {text} for each "
                f"field of the input, not {quote(template)}."
            )

    def __call__(self, item: Input) -> Prompt:
        if self._template is None:
            if isinstance(item, Chat):
                return item.messages()
            return "\n\n".join(filter(None, _fields(item).values()))
        fields = _fields(item)
        if missing := [name for name in fields if name not in self._places]:
            raise InputError(
                f"The template has no place for {quote_all(missing)}. It has "
                f"{quote_all(sorted(self._places))}."
            )
        if lacking := sorted(self._places - {*fields}):
            raise InputError(
                f"The input lacks {quote_all(lacking)}, for which the template has a place."
            )
        return self._filled(fields)

    def asking_why(self, item: Input, label: object, ask: Any) -> Prompt:
        """The prompt for a model's reasons."""
        if ask is not None:
            asking = Prompter(ask)
            return asking(
                _fields(item) | ({"label": str(label)} if "label" in asking._places else {})
            )
        if isinstance(prompt := self(item), str):
            return f"{prompt} {label}\n{_WHY}"
        return [
            *prompt,
            {"role": "assistant", "content": str(label)},
            {"role": "user", "content": _WHY},
        ]

    def blank(self) -> Prompt:
        """What every prompt has in common."""
        return self._filled(dict.fromkeys(self._places, ""))

    def _filled(self, fields: Mapping[str, str]) -> Prompt:
        def fill(text: str) -> str:
            return _PLACE.sub(lambda place: fields.get(place[1] or "text", place[0]), text)

        if isinstance(self._template, list):
            return [each | {"content": fill(each["content"])} for each in self._template]
        return fill(self._template or "")


def _fields(item: Input) -> dict[str, str]:
    if isinstance(item, Mapping):
        return {name: "" if value is None else str(value) for name, value in item.items()}
    if isinstance(item, tuple):
        return {("text", "text_pair")[at] if at < 2 else str(at): x for at, x in enumerate(item)}
    return {"text": str(item)}
