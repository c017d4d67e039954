import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """The program, as this checkout builds it."""
    path = tmp_path_factory.mktemp("program") / ("capsplit.exe" if os.name == "nt" else "capsplit")
    environment = {**os.environ, "CGO_ENABLED": "0"}
    subprocess.run(["go", "build", "-o", path, "./cmd/capsplit"], cwd=ROOT, env=environment, check=True)
    return path


@pytest.fixture(autouse=True)
def scratch(program, tmp_path, monkeypatch):
    """Each test runs in a directory of its own, which holds sample.pcap."""
    shutil.copy(ROOT / "testdata/sample.pcap", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CAPSPLIT_PROGRAM", str(program))
