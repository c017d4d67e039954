"""Opens a dataset without reading its rows into memory. Only this module needs NumPy, and only when it is used."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeAlias

from ._arguments import StrPath
from ._program import Error

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

    Array: TypeAlias = NDArray[Any]


class Rows:
    """Some rows of a memory-mapped array. Indexing reads just those asked for, and ``numpy.asarray`` reads all."""

    def __init__(self, array: Array, numbers: Array) -> None:
        self._array, self._numbers = array, numbers
        self.shape: tuple[int, ...] = (len(numbers), *array.shape[1:])
        self.dtype, self.ndim = array.dtype, array.ndim

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:  # noqa: ANN401  # as in NumPy
        first, *rest = index if isinstance(index, tuple) else (index,)
        if first is Ellipsis or first is None or not all(isinstance(part, int | slice) for part in rest):
            return self.__array__()[index]
        numbers = self._numbers[first]
        return self._array[numbers][(slice(None),) * numbers.ndim + tuple(rest)]

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the rows of a split are not contiguous, so an array of them is a copy")
        rows: Array = self._array[self._numbers]
        return rows if dtype is None else rows.astype(dtype, copy=False)

    def reshape(self, *shape: Any) -> Array:  # noqa: ANN401
        """Read all rows, in another shape."""
        return self.__array__().reshape(*shape)

    def astype(self, dtype: DTypeLike) -> Array:
        """Read all rows, as another type."""
        return self.__array__(dtype)

    def __repr__(self) -> str:
        return f"<capsplit.Rows of shape {self.shape}, {self.dtype}>"


class Dataset:
    """A dataset, or one of its splits. It unpacks as ``x, y``."""

    x: Array | Rows
    """The rows, which stay on disk until they are used."""
    y: Array
    """Each row's class, as an index into `classes`."""
    lengths: Array | Rows
    """How much of each row, or of each packet's slot, is not padding."""
    classes: list[str]
    description: dict[str, Any]
    """All of dataset.json."""

    def __init__(self, directory: StrPath, split: str | None = None) -> None:
        try:
            import numpy
        except ImportError as error:
            raise ImportError("capsplit.load needs NumPy; install it with: pip install numpy") from error

        self.directory = Path(directory).absolute()
        self.split = split
        self.description = _read_description(self.directory)
        self.classes = self.description["classes"]
        if split is not None and split not in self.description["rows_by_split"]:
            splits = ", ".join(self.description["rows_by_split"]) or 'none; build it with split="80/10/10"'
            raise ValueError(f"{directory} has no split {split!r}; it has {splits}")

        x, y, lengths = (numpy.load(self.directory / f"{name}.npy", mmap_mode="r") for name in ("x", "y", "lengths"))
        counts = {len(x), len(y), len(lengths)}
        self.x, self.y, self.lengths = x, y, lengths
        if split is not None:
            with self._open_table() as table:
                chosen = numpy.fromiter((line.rstrip().endswith("," + split) for line in table), bool)[1:]
            counts.add(len(chosen))
        if counts != {self.description["rows"]}:
            raise Error(f"the files in {directory} do not have the same number of rows; build the dataset again")
        if split is not None:
            numbers = numpy.flatnonzero(chosen)
            self.x, self.y, self.lengths = Rows(x, numbers), y[numbers], Rows(lengths, numbers)

    def _open_table(self) -> TextIO:
        return (self.directory / "rows.csv").open(encoding="utf-8", newline="")

    def rows(self) -> Iterator[dict[str, str]]:
        """Yield the line of rows.csv for each row."""
        with self._open_table() as table:
            yield from (row for row in csv.DictReader(table) if self.split in (None, row["split"]))

    def samples(self) -> Samples:
        """Return the pairs of a row and its class, as PyTorch's ``DataLoader`` takes them."""
        return Samples(self)

    def __iter__(self) -> Iterator[Array | Rows]:
        return iter((self.x, self.y))

    def __reduce__(self) -> tuple[type[Dataset], tuple[Path, str | None]]:
        # Pickle only the path, so that a DataLoader's worker maps the files instead of receiving a copy.
        return Dataset, (self.directory, self.split)

    def __repr__(self) -> str:
        return f"<capsplit.Dataset of shape {self.x.shape}, {self.x.dtype}, in {len(self.classes)} classes>"


class Samples:
    """A sequence of ``(row, class)``. Each row is a copy of its own, which may be changed."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset.y)

    def __getitem__(self, index: int) -> tuple[Array, int]:
        import numpy

        return numpy.array(self._dataset.x[index]), int(self._dataset.y[index])


def load(directory: StrPath, split: str | None = None) -> Dataset:
    """Open the dataset in a directory, or only its "train", "validation" or "test" rows."""
    return Dataset(directory, split)


def _read_description(directory: Path) -> dict[str, Any]:
    try:
        description: dict[str, Any] = json.loads((directory / "dataset.json").read_bytes())
    except FileNotFoundError:
        shards = any(directory.glob("shard*/dataset.json"))
        remedy = "join its shards with join=True" if shards else "build it, or wait for its run to end"
        raise Error(f"{directory} holds no finished dataset, since it has no dataset.json; {remedy}") from None
    return description
