"""Lists sessions as a pandas DataFrame."""

from __future__ import annotations

import re
import struct
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from ._arguments import Call, Inputs, Option
from ._commands import json_rows
from ._optional import require
from ._program import CapsplitWarning, running, warn

if TYPE_CHECKING:
    from pandas import DataFrame, Series

# A column that is not named here needs no entry: it holds floats or, if its values are not numbers, text.
_TIMES = frozenset({"first", "last", "Timestamp"})
_COUNTS = re.compile(r"(\w+_)?(packets|bytes)|sessions|part")
_OPTIONAL_INTEGERS = re.compile(r"id|parent|\w+_port|\w+ Port|Protocol")
_WORDS = frozenset(
    {"proto", "client", "server", "tcp_flags", "community_id", "app", "ja4", "bucket"}
    | {"Flow ID", "Src IP", "Dst IP", "Label"}
)
# CSV does not keep these exactly: it puts a guard before a formula, and spaces between names that may hold spaces.
_FREE_TEXT = frozenset({"name", "names", "input"})

_EMPTY_PCAP = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)


def frame(inputs: Inputs, **options: Option) -> DataFrame:
    """Return the rows and columns of ``capsplit list --format csv``, each column with its proper type."""
    call = Call.of("list", inputs, options)
    asked = re.findall(r"\w+", ",".join(call.values.get("columns", [])).lower())
    table = _read_csv(call) if _FREE_TEXT.isdisjoint(asked) else _read_json(call)
    table.index = range(len(table))  # that of an empty table would hold objects
    columns = {heading: _typed(heading, column) for heading, column in table.items()}
    return require("pandas").DataFrame(columns, copy=False)


def _read_csv(call: Call) -> DataFrame:
    with running(call.in_format("csv")) as stream:
        pandas = require("pandas")  # this takes long, so the program is already at work
        if stream.peek():  # otherwise it has failed, and leaving the block says why
            text = dict.fromkeys(_WORDS, object)
            return pandas.read_csv(stream, dtype=text, keep_default_na=False, na_values=[""], skip_blank_lines=False)
    return pandas.DataFrame()


def _read_json(call: Call) -> DataFrame:
    """Read the rows as JSON, which keeps all text as it is, but is slower to parse."""
    headings = _headings(call)
    rows = [[row[heading] for heading in headings] for row in json_rows(call)]
    return require("pandas").DataFrame(rows, columns=headings)


def _headings(call: Call) -> list[str]:
    """Return the columns of CSV by listing an empty capture, since JSON has none unless it has a row."""
    layout = {name: call.values.get(name) for name in ("columns", "group", "s")}
    with tempfile.TemporaryDirectory(prefix="capsplit-") as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", CapsplitWarning)
        empty = Path(scratch, "empty.pcap")
        empty.write_bytes(_EMPTY_PCAP)
        return list(_read_csv(Call.of("list", empty, layout)))


def _typed(heading: str, column: Series) -> Series:
    if heading == "names":
        return column.astype(object)
    if heading in _TIMES:
        return _times(heading, column)
    if _COUNTS.fullmatch(heading):
        return column.astype("int64")
    if _OPTIONAL_INTEGERS.fullmatch(heading):
        return column.astype("Int64")
    if heading in _FREE_TEXT:
        return column.mask(column == "").astype("string")
    if heading not in _WORDS and (column.dtype.kind in "iuf" or column.isna().all()):
        return column.astype("float64")
    return column.astype("string")


def _times(heading: str, column: Series) -> Series:
    """Parse with NumPy, which is faster, and unlike pandas 2 does not expect the same decimals in every row."""
    texts: list[str] = column.fillna("").tolist()
    # Nanoseconds in 64 bits reach over these years, and NumPy would give a wrong time for any other.
    fitting = [text.removesuffix("Z") if "1678" <= text < "2262" and text[4] == "-" else "" for text in texts]
    if lost := fitting.count("") - texts.count(""):
        warn(f"{heading} is NaT in {lost} of the rows, since pandas holds only the years 1678 to 2261")
    return require("pandas").Series(require("numpy").array(fitting, "datetime64[ns]")).dt.tz_localize("UTC")
