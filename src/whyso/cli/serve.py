"""`whyso serve`."""

import os
import re
import secrets
import sys
import threading
import webbrowser
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from whyso.cli import options
from whyso.cli.messages import tell
from whyso.cli.models import SOURCES, ModelOptions, or_default
from whyso.cli.options import option
from whyso.core.errors import SettingError, require

if TYPE_CHECKING:
    from whyso.web.serving import Listener

EXAMPLE = "whyso serve --model model.skops --data reviews.csv"

Port = Annotated[int | None, option("N", "By default the first free one; 0 for any.")]
Host = Annotated[str, option("ADDRESS", "To serve beyond this machine, as in 0.0.0.0.")]
AllowHost = Annotated[
    list[str] | None, option("NAME", "A name that it is reached by. Can be repeated.")
]


def serve(
    *,
    model: Annotated[list[str] | None, option("SOURCE", f"{SOURCES} Can be repeated.")] = None,
    data: Annotated[Path | None, option("FILE", "Rows to browse.")] = None,
    audit: Annotated[Path | None, option("DIR", "An audit to browse.")] = None,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    encoding: options.Encoding = None,
    port: Port = None,
    host: Host = "127.0.0.1",
    allow_host: AllowHost = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    about: ModelOptions,
) -> None:
    """Open a workbench in the browser."""
    listener = listen(host, port, 8470, allow_host)
    from whyso.audits.listing import read_audit
    from whyso.data.sources import read_examples
    from whyso.web.workbench.app import refuse, workbench_app
    from whyso.web.workbench.bench import ServedModels
    from whyso.web.workbench.rows import RowBrowser

    if not re.fullmatch(
        r"[\w-]{16,200}",
        token := os.environ.get("WHYSO_TOKEN") or secrets.token_urlsafe(16),
        re.ASCII,
    ):
        raise SettingError(
            "WHYSO_TOKEN needs 16 or more letters, digits or hyphens. Change it, or unset it."
        )
    examples = None if data is None else read_examples(data, text or None, label, encoding)
    audited = None if audit is None else read_audit(audit)
    with redirect_stdout(sys.stderr):
        bench = ServedModels(about.load(or_default(model)))
    shelves = {} if examples is None else {"data": RowBrowser.of(examples, bench)}
    shelves |= {"audit": RowBrowser.of_audit(*audited, bench)} if audited else {}
    with workbench_app(bench, shelves) as app:
        announce(address := listener.address(token), "the workbench")
        if not no_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        listener.serve(app, token, refuse)


def listen(host: str, port: int | None, usual: int, names: list[str] | None) -> "Listener":
    require("web", "Serving pages", "starlette", "uvicorn")
    from whyso.web.serving import Listener

    listener = Listener.of(host, port, usual, names or ())
    if listener.wide:
        tell(
            "warning: other machines can reach this, and nothing is encrypted. Put HTTPS in front."
        )
    return listener


def announce(address: str, what: str) -> None:
    tell(f"{what} is at this address, until Ctrl-C. Whoever has it can use it.")
    print(address, flush=True)


def _has_screen() -> bool:
    """Without one, a text browser would take the terminal over."""
    return sys.platform != "linux" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    )
