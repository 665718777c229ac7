"""Options that several commands take as one dataclass, under a heading of their own in the help."""

import dataclasses
import inspect
from collections import Counter, defaultdict
from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Annotated, Any, get_args

from typer.core import TyperCommand

from whyso.core.errors import Error, SettingError, cause

_FIRM_HYPHEN = "\N{NON-BREAKING HYPHEN}"  # While lines are wrapped, so that names stay whole.


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer needs it: with an option for each field of a dataclass parameter."""
    own = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in own.items() if hasattr(p.annotation, "HEADING")}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        command(**given)

    flat = [p for name in own for p in (_fields(groups[name]) if name in groups else [own[name]])]
    flat = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


def epilog(example: str) -> str:
    """The \\b keeps it on one line, so that it can be copied."""
    return f"\b\nExample:\n  {example}"


def _fields(group: Any) -> list[inspect.Parameter]:
    found = []
    for each in inspect.signature(group).parameters.values():
        kind, option = get_args(each.annotation)
        option = copy(option)
        option.rich_help_panel = group.HEADING
        found.append(each.replace(annotation=Annotated[kind, option]))
    return found


class Sectioned(TyperCommand):
    """A command with plain help, which starts quickly, under the headings of rich help."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Of an option that is given twice, typer would keep the last in silence."""
        for each, count in Counter(self.make_parser(ctx).parse_args([*args])[2]).items():
            if count > 1 and not (each.multiple or getattr(each, "is_flag", False)):
                raise SettingError(
                    f"{each.opts[0]} takes one value here, and got {count}. Give one."
                )
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """The exit status is the command's own, also where a user's code calls `sys.exit`."""
        try:
            return super().invoke(ctx)
        except SystemExit as error:
            raise Error(
                f"The code that whyso was given ended the program ({cause(error)}), before there "
                "was a result. Remove its call of sys.exit."
            ) from error

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict[str, list[tuple[str, str]]](list, Arguments=[], Options=[])
        for each in self.get_params(ctx):
            if record := each.get_help_record(ctx):
                usual = "Arguments" if each.param_type_name == "argument" else "Options"
                name, text = record[0].partition(" <")[0], record[1].replace("-", _FIRM_HYPHEN)
                sections[getattr(each, "rich_help_panel", None) or usual].append((name, text))
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
        formatter.buffer[:] = [line.replace(_FIRM_HYPHEN, "-") for line in formatter.buffer]
