"""`Chat`: a list of messages as named fields of text."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from whyso.core.errors import InputError, quote

_PART = re.compile(r"(.+), part \d+")


class Chat(dict[str, str]):
    """A chat as a mapping from role to text. A role that comes again is numbered: "user (2)".

    Where a message's content is a list of parts, each is a field: "user, part 1".
    """

    @classmethod
    def of(cls, messages: Sequence[Any]) -> "Chat":
        """Make a chat from messages that each have a "role" and a "content"."""
        chat, seen = cls(), Counter[str]()
        for each in messages:
            sound = isinstance(each, Mapping) and {*each} == {"role", "content"}
            if not (sound and str(each["role"]).isidentifier()):
                raise InputError(
                    f'A chat message has a "role" and a "content", and nothing else, unlike '
                    f"{quote(each)}."
                )
            seen[role := each["role"]] += 1
            name = role if seen[role] == 1 else f"{role} ({seen[role]})"
            if isinstance(each["content"], str):
                chat[name] = each["content"]
            else:
                texts = enumerate(_texts_of_parts(each["content"]), 1)
                chat.update({f"{name}, part {number}": text for number, text in texts})
        return chat

    def messages(self) -> list[dict[str, Any]]:
        """Return the chat as a list of messages, each in the form in which it was given."""
        contents: dict[str, Any] = {}
        for name, text in self.items():
            if (message := message_of(name)) == name:
                contents[name] = text
            else:
                contents.setdefault(message, []).append({"type": "text", "text": text})
        return [{"role": name.partition(" ")[0], "content": own} for name, own in contents.items()]


def message_of(field: str) -> str:
    """Return the name of the message that a chat's field is, or is a part of."""
    return part[1] if (part := _PART.fullmatch(field)) else field


def _texts_of_parts(content: object) -> list[str]:
    parts: Sequence[Any] = content if isinstance(content, list | tuple) and content else [None]
    for part in parts:
        is_part = isinstance(part, Mapping) and {*part} == {"type", "text"}
        if not (is_part and part["type"] == "text" and isinstance(part["text"], str)):
            raise InputError(
                'The "content" of a chat message is a text, or a list of parts like {"type": '
                f'"text", "text": "Hello"}}, unlike {quote(part or content)}. Images, sounds and '
                "calls to tools cannot be explained."
            )
    return [part["text"] for part in parts]
