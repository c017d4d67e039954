"""Packs the package and one build of the program into a wheel.

The program is a script of the wheel, so an installer puts it on PATH, and starting it takes no Python.
The same inputs and SOURCE_DATE_EPOCH give the same bytes. This script needs Python 3.11.
"""

import argparse
import base64
import hashlib
import os
import re
import stat
import time
import zipfile
from pathlib import Path

import tomllib

HERE = Path(__file__).parent

# The program is linked statically, so one build serves glibc and musl. FreeBSD has
# no wheel, because its tags name a single release of the system.
PLATFORMS = {
    "linux/amd64": ["manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"],
    "linux/arm64": ["manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"],
    "linux/386": ["manylinux2014_i686", "manylinux_2_17_i686", "musllinux_1_1_i686"],
    "darwin/amd64": ["macosx_12_0_x86_64"],
    "darwin/arm64": ["macosx_12_0_arm64"],
    "windows/amd64": ["win_amd64"],
    "windows/arm64": ["win_arm64"],
}


def python_version(version: str) -> str:
    """Convert a semantic version to PEP 440. An unknown pre-release becomes a development release."""
    match = re.fullmatch(r"v?(\d+\.\d+\.\d+)(?:-(alpha|beta|rc)\.?(\d+))?([-+].+)?", version)
    if not match:
        raise ValueError(f"{version!r} is not a version such as 1.2.3")
    release, stage, number, rest = match.groups()
    if stage:
        release += {"alpha": "a", "beta": "b", "rc": "rc"}[stage] + str(int(number))
    if rest:
        parts = (str(int(part)) if part.isdigit() else part for part in re.findall(r"[0-9a-z]+", rest.lower()))
        release += (".dev0+" if rest[0] == "-" else "+") + ".".join(parts)
    return release


def metadata(version: str) -> str:
    project = tomllib.loads((HERE / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"License: {project['license']['text']}",
        f"Requires-Python: {project['requires-python']}",
        "Description-Content-Type: text/markdown",
    ]
    for extra, requirements in project["optional-dependencies"].items():
        lines += [f"Provides-Extra: {extra}", *(f'Requires-Dist: {name}; extra == "{extra}"' for name in requirements)]
    return "\n".join([*lines, "", (HERE / project["readme"]).read_text(encoding="utf-8")])


def record(files: dict[str, bytes], own_name: str) -> str:
    def line(name: str, content: bytes) -> str:
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        return f"{name},sha256={digest},{len(content)}\n"

    return "".join(line(name, content) for name, content in files.items()) + f"{own_name},,\n"


def build(program: Path, target: str, version: str, licences: Path, directory: Path) -> Path:
    """Write the wheel of a target, such as linux/amd64, and return its path."""
    version, platforms = python_version(version), PLATFORMS[target]
    stem, source = f"capsplit-{version}", HERE / "src"
    script = f"{stem}.data/scripts/capsplit" + (".exe" if target.startswith("windows") else "")
    info = f"{stem}.dist-info"
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)

    modules = sorted([*source.glob("capsplit/*.py"), source / "capsplit/py.typed"])
    files = {path.relative_to(source).as_posix(): path.read_bytes() for path in modules}
    files[script] = program.read_bytes()
    files[f"{info}/LICENSES.txt"] = licences.read_bytes()
    files[f"{info}/METADATA"] = metadata(version).encode()
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nGenerator: capsplit\nRoot-Is-Purelib: false\n{tags}".encode()
    files[f"{info}/RECORD"] = record(files, f"{info}/RECORD").encode()

    path = directory / f"{stem}-py3-none-{'.'.join(platforms)}.whl"
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))[:6]
    with zipfile.ZipFile(path, "w") as wheel:
        for name, content in files.items():
            member = zipfile.ZipInfo(name, max(date, (1980, 1, 1, 0, 0, 0)))
            member.create_system = 3  # Unix, or the mode would mean nothing
            member.external_attr = (stat.S_IFREG | (0o755 if name == script else 0o644)) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--target", required=True, choices=PLATFORMS)
    parser.add_argument("--version", required=True)
    parser.add_argument("--licences", required=True, type=Path)
    parser.add_argument("--directory", required=True, type=Path)
    given = parser.parse_args()
    print("built", build(given.program, given.target, given.version, given.licences, given.directory))


if __name__ == "__main__":
    main()
