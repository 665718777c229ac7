"""The package works away from this checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from tests.support import ROOT, needs

JOB = """
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

model = make_pipeline(TfidfVectorizer(), LogisticRegression())
model.fit(["great", "dull"], ["up", "down"])
"""

pytestmark = pytest.mark.integration


def call(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def succeed(*command, cwd):
    done = call(*command, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, folder, *options):
    venv.create(folder / "env", symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install")
    succeed(*pip, "--no-compile", "-c", ROOT / "constraints.txt", *options, requirement, cwd=folder)
    return folder / "env/bin"


@pytest.fixture
def source(tmp_path):
    """A copy of what makes up the package."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def test_the_base_wheel_runs_the_main_job_without_torch(source, tmp_path):
    succeed(sys.executable, "-m", "build", "--outdir", tmp_path, source, cwd=tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    assert "whyso/py.typed" in zipfile.ZipFile(wheel).namelist()
    programs = install(wheel, tmp_path)
    assert call(programs / "python", "-c", "import torch", cwd=tmp_path).returncode

    (tmp_path / "job.py").write_text(JOB)
    explain = (programs / "whyso", "explain", "a great film")
    assert "Why up?" in succeed(*explain, "--model=job.py:model", "--out=why.html", cwd=tmp_path)
    assert "Why up?" in (tmp_path / "why.html").read_text("utf-8")
    refused = call(*explain, cwd=tmp_path)
    assert (refused.returncode, '"whyso[hf]"' in refused.stderr) == (2, True)


def test_a_git_url_runs_the_main_job(source, tmp_path):
    needs(shutil.which("git"), "git is not on the PATH")
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for command in (("init",), ("add", "."), (*identity, "commit", "--no-gpg-sign", "-m", "Test")):
        succeed("git", *command, cwd=source)
    programs = install(f"git+{source.as_uri()}", tmp_path, "--no-deps")
    # The large dependencies are borrowed; the wheel's test shows that pip can resolve its own.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    home = succeed(programs / "python", "-c", "import whyso; print(whyso.__file__)", cwd=tmp_path)
    assert home.startswith(str(packages))
    assert "Why POSITIVE?" in succeed(programs / "whyso", "explain", "a great film", cwd=tmp_path)
