import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import build_wheel

ROOT = Path(__file__).parents[2]


def run(*words, **environment):
    """Run a program that can see neither the checkout nor its build of capsplit."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "CAPSPLIT", "PIP_"))}
    done = subprocess.run(words, env={**clean, "PATH": "", **environment}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def wheel(program):
    target = subprocess.check_output(["go", "env", "GOOS", "GOARCH"], text=True).split()
    return build_wheel.build(program, "/".join(target), "1.2.3-rc.1", ROOT / "LICENSE", Path.cwd())


def install(wheel, *venv_options):
    run(sys.executable, "-m", "venv", "--without-pip", *venv_options, "fresh")
    scripts = Path("fresh", "Scripts" if os.name == "nt" else "bin").absolute()
    run(sys.executable, "-m", "pip", "--python", scripts / "python", "install", "--no-index", wheel)
    return scripts


def test_a_wheel_needs_nothing_else(wheel):
    scripts = install(wheel)
    code = "import capsplit; print(capsplit.dataset('sample.pcap', 'data')['dataset']['rows'], capsplit.program())"
    rows, program = run(scripts / "python", "-c", code).split(maxsplit=1)
    assert (rows, Path(program.strip()).parent) == ("14", scripts)
    assert run(scripts / "capsplit", "--version") == run(scripts / "python", "-m", "capsplit", "--version")


def test_the_manuals_baseline_trains_from_a_wheel(wheel):
    page = (ROOT / "docs/programming.md").read_text()
    setup = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    recipe = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    scripts = install(wheel, "--system-site-packages")
    run("/bin/sh", "-ec", setup, PATH=f"{scripts}:{os.defpath}")
    assert recipe.count("\n") < 15
    assert run(scripts / "python", "-c", recipe) == "accuracy: 1.0\n"


def test_a_second_build_has_the_same_bytes(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")

    def build():
        return build_wheel.build(Path("sample.pcap"), "windows/arm64", "1.2.3", ROOT / "LICENSE", Path.cwd())

    first = build().read_bytes()
    os.utime("sample.pcap", (0, 0))
    assert build().read_bytes() == first
    assert build().name == "capsplit-1.2.3-py3-none-win_arm64.whl"


@pytest.mark.parametrize(
    ("version", "want"),
    [
        ("1.2.3", "1.2.3"),
        ("v1.2.3-rc.1", "1.2.3rc1"),
        ("1.2.3+dirty", "1.2.3+dirty"),
        ("0.0.0-devel", "0.0.0.dev0+devel"),
        ("1.2.4-0.20240501120000-0123abcd+dirty", "1.2.4.dev0+0.20240501120000.0123abcd.dirty"),
    ],
)
def test_versions_are_spelled_as_pip_reads_them(version, want):
    assert build_wheel.python_version(version) == want
