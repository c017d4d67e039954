"""Opens a dataset without reading its rows into memory."""

from __future__ import annotations

import csv
import json
import math
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias

from ._arguments import StrPath
from ._optional import require
from ._program import Error

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame

    Array: TypeAlias = NDArray[Any]

# What CSV has before a text that a spreadsheet would take for a formula.
_GUARD = re.compile(r"^'(?=\s*[=+@-])")


class Dataset:
    """A dataset, or one of its splits. It unpacks as ``x, y``."""

    y: Array
    """Each row's class, as an index into `classes`, or -1 if it has none of them."""
    classes: list[str]
    description: dict[str, Any]
    """All of dataset.json."""

    def __init__(self, directory: StrPath, split: str | None = None) -> None:
        numpy = require("numpy")
        self.directory = Path(directory).absolute()
        self.split = split
        self.description = _read_description(self.directory)
        if split is not None and split not in self.description["rows_by_split"]:
            splits = ", ".join(self.description["rows_by_split"]) or 'none; build it with split="80/10/10"'
            raise ValueError(f"{directory} has no split {split!r}; it has {splits}")

        x, y, lengths = (numpy.load(self.directory / f"{name}.npy", mmap_mode="r") for name in ("x", "y", "lengths"))
        self._all_x: Array = x
        self._all_lengths: Array = lengths
        self._numbers: Array | None = None  # of the split's rows
        counts = {len(x), len(y), len(lengths)}
        if split is not None:
            with self._open_table() as table:
                chosen = numpy.fromiter((line.rstrip().endswith("," + split) for line in table), bool)[1:]
            counts.add(len(chosen))
            self._numbers = numpy.flatnonzero(chosen)
        if counts != {self.description["rows"]}:
            raise Error(f"the files in {directory} do not have the same number of rows; build the dataset again")
        self.y = self._chosen(y)
        self.classes = (_PartialClasses if self.y.min(initial=0) < 0 else list)(self.description["classes"])

    @cached_property
    def x(self) -> Array:
        """The rows. Those of a whole dataset are mapped from disk, and those of a split are read at first use."""
        return self._chosen(self._all_x)

    @cached_property
    def lengths(self) -> Array:
        """How much of each row, or of each packet's slot, is not padding."""
        return self._chosen(self._all_lengths)

    def rows(self) -> Iterator[dict[str, str]]:
        """Yield the line of rows.csv for each row. Its label is spelled as in `classes`."""
        classes = self.description["classes"]
        with self._open_table() as table:
            lines = (line for line in csv.DictReader(table) if self.split in (None, line["split"]))
            for line, place in zip(lines, self.y, strict=True):
                yield line | {"label": classes[place] if place >= 0 else _GUARD.sub("", line["label"])}

    def frame(self) -> DataFrame:
        """Return a column for each value of a row, then "label" and "split", which are missing where there is none."""
        pandas = require("pandas")
        headings = _value_headings(self.description)
        table = pandas.DataFrame(self.x.reshape(len(self.y), len(headings)), columns=headings, copy=True)
        texts = [(row["label"] or None, row["split"] or None) for row in self.rows()]
        table[["label", "split"]] = pandas.DataFrame(texts, columns=["label", "split"], dtype="string")
        return table

    def samples(self) -> Samples:
        """Return the pairs of a row and its class, as PyTorch's ``DataLoader`` takes them."""
        return Samples(self)

    def _chosen(self, array: Array) -> Array:
        return array if self._numbers is None else array[self._numbers]

    def _read_row(self, index: int) -> Array:
        row: Array = require("numpy").array(self._all_x[index if self._numbers is None else self._numbers[index]])
        return row

    def _open_table(self) -> TextIO:
        # The arrays stay those that were mapped, and must not be paired with the lines of another dataset.
        if _read_description(self.directory) != self.description:
            raise Error(f"{self.directory} has been built again since it was loaded; load it again")
        return (self.directory / "rows.csv").open(encoding="utf-8", newline="")

    def __iter__(self) -> Iterator[Array]:
        return iter((self.x, self.y))

    def __reduce__(self) -> tuple[type[Dataset], tuple[Path, str | None]]:
        # Pickle only the path, so that a DataLoader's worker maps the files instead of receiving a copy.
        return Dataset, (self.directory, self.split)

    def __repr__(self) -> str:
        shape = (len(self.y), *self._all_x.shape[1:])
        return f"<capsplit.Dataset of shape {shape}, {self._all_x.dtype}, in {len(self.classes)} classes>"


class _PartialClasses(list[str]):
    """The classes of a dataset in which some rows have none. A list would give its last class for their -1."""

    def __getitem__(self, index: Any) -> Any:  # noqa: ANN401  # an index or a slice, as in a list
        if not isinstance(index, slice) and index < 0:
            raise IndexError(f"{index} stands for a row without a known class; leave those out with y >= 0")
        return super().__getitem__(index)


class Samples:
    """A sequence of ``(row, class)``. Each row is read when it is asked for, and is a copy that may be changed."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset.y)

    def __getitem__(self, index: int) -> tuple[Array, int]:
        return self._dataset._read_row(index), int(self._dataset.y[index])


def load(directory: StrPath, split: str | None = None) -> Dataset:
    """Open the dataset in a directory, or only its "train", "validation" or "test" rows."""
    return Dataset(directory, split)


def _value_headings(description: dict[str, Any]) -> list[str]:
    """Name the values of a row: by feature, by feature and packet as in size_0, or as in byte_0."""
    features: list[str] = description.get("features") or ["byte"]
    repeats = math.prod(description["shape"]) // len(features)
    if description["shape"] == [len(features)] and "features" in description:
        return features
    return [f"{feature}_{number}" for number in range(repeats) for feature in features]


def _read_description(directory: Path) -> dict[str, Any]:
    try:
        description: dict[str, Any] = json.loads((directory / "dataset.json").read_bytes())
    except FileNotFoundError:
        shards = any(directory.glob("shard*/dataset.json"))
        remedy = "join its shards with join=True" if shards else "build it, or wait for its run to end"
        raise Error(f"{directory} holds no finished dataset, since it has no dataset.json; {remedy}") from None
    return description
