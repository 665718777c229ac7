"""Making a prompt from an input, through the user's template if there is one."""

import re
from collections.abc import Mapping
from typing import Any

from whyso.core.document import Chat
from whyso.core.errors import InputError, SettingError, quote, quote_all
from whyso.core.types import Input
from whyso.models.language.base import Prompt

_WHY_QUESTION = "Explain why, in one sentence."
_PLACEHOLDER = re.compile(r"\{(\w*)\}")


class PromptTemplate:
    """The user's template: a text, chat messages, or None for the input as it is.

    Only a field's name in braces is filled in, so other braces need no escape.
    """

    def __init__(self, template: Any) -> None:
        self._template: Prompt | None = None
        texts = []
        if isinstance(template, str):
            self._template, texts = template, [template]
        elif isinstance(template, list):
            self._template = Chat.of(template).messages()
            texts = [message["content"] for message in self._template]
        self._placeholders = {
            name or "text" for text in texts for name in _PLACEHOLDER.findall(text)
        }
        if template is not None and not self._placeholders:
            raise SettingError(
                "A template must be a text, or chat messages, with a place such as {text} for each "
                f"field of the input, not {quote(template)}."
            )

    def fill(self, item: Input) -> Prompt:
        """Return the prompt for an input. Its fields must be those of the template."""
        if self._template is None:
            if isinstance(item, Chat):
                return item.messages()
            return "\n\n".join(filter(None, _fields(item).values()))
        fields = _fields(item)
        if unplaced := [name for name in fields if name not in self._placeholders]:
            raise InputError(
                f"The template has no place for {quote_all(unplaced)}. It has "
                f"{quote_all(sorted(self._placeholders))}."
            )
        if lacking := sorted(self._placeholders - {*fields}):
            raise InputError(
                f"The input lacks {quote_all(lacking)}, for which the template has a place."
            )
        return self._substitute(fields)

    def fill_why(self, item: Input, label: object, ask: Any) -> Prompt:
        """Return the prompt that asks for the reasons of a label: `ask`, or a follow-up."""
        if ask is not None:
            question = PromptTemplate(ask)
            fields = _fields(item)
            if "label" in question._placeholders:
                fields["label"] = str(label)
            return question.fill(fields)
        if isinstance(prompt := self.fill(item), str):
            return f"{prompt} {label}\n{_WHY_QUESTION}"
        return [
            *prompt,
            {"role": "assistant", "content": str(label)},
            {"role": "user", "content": _WHY_QUESTION},
        ]

    def fill_blank(self) -> Prompt:
        """Return the prompt with every field empty: what all prompts have in common."""
        return self._substitute(dict.fromkeys(self._placeholders, ""))

    def _substitute(self, fields: Mapping[str, str]) -> Prompt:
        def fill_text(text: str) -> str:
            return _PLACEHOLDER.sub(lambda match: fields.get(match[1] or "text", match[0]), text)

        if isinstance(self._template, list):
            return [each | {"content": fill_text(each["content"])} for each in self._template]
        return fill_text(self._template or "")


def _fields(item: Input) -> dict[str, str]:
    if isinstance(item, Mapping):
        return {name: "" if value is None else str(value) for name, value in item.items()}
    if isinstance(item, tuple):
        return {("text", "text_pair")[at] if at < 2 else str(at): x for at, x in enumerate(item)}
    return {"text": str(item)}
