"""The program's commands, as functions."""

import json
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from ._arguments import Inputs, Option, StrPath, arguments
from ._program import Error, running

# These have the fields of the program's JSON, which may gain more.
Summary: TypeAlias = dict[str, Any]
Session: TypeAlias = dict[str, Any]


def split(inputs: Inputs, output: StrPath | None = None, **options: Option) -> Summary:
    """Write a file for each bucket into the directory `output`, and return the summary.

    `write`, `archive` or `bundle` writes one file instead.
    """
    destinations = [options.get(name) for name in ("write", "archive", "bundle")]
    if options.get("pipe") or "-" in destinations:
        raise ValueError("split would drop what goes to standard output; name a file, or use buckets")
    return _run_with_summary([], inputs, {"output": output, **options})


def dataset(inputs: Inputs, output: StrPath, **options: Option) -> Summary:
    """Build a dataset in the directory `output`, and return the summary. Its "dataset" counts the rows."""
    return _run_with_summary(["dataset"], inputs, {"output": output, **options})


def sessions(inputs: Inputs, **options: Option) -> Iterator[Session]:
    """Yield a row of ``capsplit list`` for each session. ``pandas.DataFrame`` takes them as they are."""
    with running(["list", "--quiet", *arguments(inputs, dict(**options, format="json"))]) as rows:
        # A killed program can leave half a line. Skip it: leaving the block raises the real error.
        yield from (json.loads(row) for row in rows if row.endswith(b"\n"))


def buckets(inputs: Inputs, **options: Option) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the bytes of each file that `split` would write, in order of first packet."""
    fault = None
    with running(["--quiet", *arguments(inputs, dict(**options, bundle="-"))]) as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r|") as bundle:
                while member := bundle.next():
                    if content := bundle.extractfile(member):
                        yield member.name, content.read()
                    bundle.members.clear()  # type: ignore[attr-defined]  # tarfile would keep every header
        except tarfile.ReadError as error:
            fault = error  # raised below, unless the program has a better message
    if fault:
        raise Error(f"cannot read the program's output: {fault}") from fault


def _run_with_summary(command: list[str], inputs: Inputs, options: Mapping[str, Option]) -> Summary:
    with tempfile.TemporaryDirectory(prefix="capsplit-") as scratch:
        path = options.get("summary") or Path(scratch, "summary.json")
        if not isinstance(path, str | Path) or path == "-":
            raise ValueError("summary must be the path of a file")
        with running([*command, "--quiet", *arguments(inputs, {**options, "summary": path})]):
            pass
        summary: Summary = json.loads(Path(path).read_bytes())
        return summary
