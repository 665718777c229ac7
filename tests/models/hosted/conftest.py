import os

import pytest


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """No key and no proxy, unless the test sets one."""
    for name in [*os.environ]:
        if name.upper().endswith(("_PROXY", "_API_KEY", "HF_TOKEN")):
            monkeypatch.delenv(name)
