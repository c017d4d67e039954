import pickle
from pathlib import Path

import numpy
import pandas
import pytest

import capsplit


@pytest.fixture
def summary():
    # A folder of this name would make the program take its command for an input.
    for label, port in [("web", 80), ("tls", 443)]:
        Path("dataset", label).mkdir(parents=True)
        capsplit.split("sample.pcap", write=f"dataset/{label}/a.pcap", port=port)
    return capsplit.dataset("dataset", "data", recursive=True, model="yatc", split=(50, 0, 50))


def test_load_maps_the_arrays(summary):
    data = capsplit.load("data")
    x, y = data
    assert isinstance(x, numpy.memmap)
    assert (x.shape, x.dtype, y.dtype, data.lengths.shape) == ((8, 40, 40), numpy.uint8, numpy.int32, (8, 5))
    assert [data.classes[place] for place in y] == [row["label"] for row in data.rows()] == ["tls"] * 2 + ["web"] * 6
    assert summary["dataset"] == {name: data.description[name] for name in summary["dataset"]}


@pytest.mark.usefixtures("summary")
@pytest.mark.parametrize("split", ["train", "validation", "test"])
def test_a_split_has_its_rows(split):
    chosen = (pandas.read_csv("data/rows.csv")["split"] == split).to_numpy()
    data = capsplit.load("data", split)
    for name in ("x", "y", "lengths"):
        numpy.testing.assert_array_equal(getattr(data, name), numpy.load(f"data/{name}.npy")[chosen])
    assert len(list(data.rows())) == len(data.x) == chosen.sum()


@pytest.mark.usefixtures("summary")
@pytest.mark.parametrize(
    "index", [0, -1, slice(1, 3), [2, 0], (1, 2), (slice(None), 0, slice(4)), (..., 0), ([0, 1], [2, 3]), None]
)
def test_the_rows_of_a_split_are_indexed_as_an_array_is(index):
    x = capsplit.load("data", "train").x
    numpy.testing.assert_array_equal(x[index], numpy.asarray(x)[index], strict=True)


@pytest.mark.usefixtures("summary")
def test_samples_reach_a_worker_without_their_bytes():
    data = capsplit.load("data", "test")
    sent = pickle.dumps(data.samples())
    samples = list(pickle.loads(sent))
    assert len(sent) < 1600
    assert [label for _, label in samples] == data.y.tolist()
    numpy.testing.assert_array_equal([row for row, _ in samples], data.x)
    assert type(samples[0][0]) is numpy.ndarray
    assert samples[0][0].flags.writeable


def test_a_dataset_without_rows_loads():
    with pytest.warns(capsplit.CapsplitWarning, match="no row"):
        capsplit.dataset("sample.pcap", "data", port=9)
    assert capsplit.load("data").x.shape == (0, 30, 3)
    with pytest.raises(ValueError, match="build it with split="):
        capsplit.load("data", "train")


@pytest.mark.usefixtures("summary")
def test_what_is_not_whole_does_not_load():
    table = Path("data/rows.csv")
    table.write_text(table.read_text().rsplit("\n", 2)[0])
    with pytest.raises(capsplit.Error, match="same number of rows"):
        capsplit.load("data", "test")
    Path("data/dataset.json").unlink()
    with pytest.raises(capsplit.Error, match="no finished dataset"):
        capsplit.load("data")
