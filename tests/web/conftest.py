import shutil
import signal

import pytest

from benchmarks.workbench import Client
from tests.glassbox.boxes import box
from tests.support import SAMPLES, words
from tests.web.serving import PLAIN_MODELS, SLOW, serving


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    """The address of a workbench without torch. Ctrl-C must end it, also during a job."""
    folder = tmp_path_factory.mktemp("workbench")
    (folder / "models.py").write_text(PLAIN_MODELS)
    (folder / "rows.csv").write_text("text,label\nso great,good\nso dull,good\nvery dull,bad\n")
    box("linear").save(folder / "box.json")
    shutil.copytree(SAMPLES / "audit-v1", folder / "audit")
    models = [f"--model=models.py:{name}" for name in ("quick", "slow", "broken")]
    options = ("--data=rows.csv", "--audit=audit", "--model=box.json", *models)
    with serving(*options, cwd=folder) as (process, url):
        yield url
        Client(url).start(words(30), models=[SLOW])
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130


@pytest.fixture
def client(address):
    return Client(address)
