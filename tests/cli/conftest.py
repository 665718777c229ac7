import pytest

SCRIPT = """
import time
from beside import WORD

def keyword(texts):
    print("chatter")
    return [[0.1, 0.9] if WORD in str(text) else [0.8, 0.2] for text in texts]

def plodding(texts):
    if len(texts) > 1:
        print("sampling", flush=True)
        time.sleep(0.05)
    return [len(text) ** 0.5 + 9 * ("w7" in text) for text in texts]

def slow(texts):
    time.sleep(0.6)
    return [len(text) for text in texts]

def stuck(texts):
    print("started", flush=True)
    time.sleep(60)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder of each test, with some models in models.py."""
    (tmp_path / "models.py").write_text(SCRIPT)
    (tmp_path / "beside.py").write_text("WORD = 'great'")
    monkeypatch.chdir(tmp_path)
    return tmp_path
