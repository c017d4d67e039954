"""The program's commands, as functions."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from . import _tar
from ._arguments import Call, Inputs, Option, StrPath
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
    return _run_with_summary(None, inputs, {"output": output, **options})


def dataset(inputs: Inputs, output: StrPath, **options: Option) -> Summary:
    """Build a dataset in the directory `output`, and return the summary. Its "dataset" counts the rows."""
    return _run_with_summary("dataset", inputs, {"output": output, **options})


def sessions(inputs: Inputs, **options: Option) -> Iterator[Session]:
    """Yield a row of ``capsplit list`` for each session. `frame` gives them all at once."""
    yield from json_rows(Call.of("list", inputs, options))


def json_rows(call: Call) -> Iterator[Session]:
    """Yield the rows of a call of ``list``."""
    with running(call.in_format("json")) as rows:
        # A killed program can leave half a line. Skip it: leaving the block raises the real error.
        yield from (json.loads(row) for row in rows if row.endswith(b"\n"))


def buckets(inputs: Inputs, **options: Option) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the bytes of each file that `split` would write, in order of first packet."""
    with running(Call.of(None, inputs, dict(**options, bundle="-"))) as stream, contextlib.suppress(EOFError):
        yield from _tar.members(stream)
        return
    raise Error("the program's output was cut short")  # reached only if the program has given no better message


def _run_with_summary(command: str | None, inputs: Inputs, options: Mapping[str, Option]) -> Summary:
    with tempfile.TemporaryDirectory(prefix="capsplit-") as scratch:
        path = options.get("summary") or Path(scratch, "summary.json")
        if not isinstance(path, str | Path) or path == "-":
            raise ValueError("summary must be the path of a file")
        with running(Call.of(command, inputs, {**options, "summary": path})):
            pass
        summary: Summary = json.loads(Path(path).read_bytes())
        return summary
