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
def test_a_split_is_an_array():
    data = capsplit.load("data", "train")
    assert type(data.x) is type(data.y) is type(data.lengths) is numpy.ndarray
    assert numpy.sum(data.x == 0) == data.x.size - numpy.count_nonzero(data.x) > 0
    assert 0 < (data.x / 255).max() <= 1


@pytest.mark.usefixtures("summary")
def test_samples_do_not_read_the_whole_split():
    data = capsplit.load("data", "train")
    assert len(list(data.samples())) == 4
    assert "(4, 40, 40)" in repr(data)
    assert "x" not in vars(data)


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({"model": "stats"}, ["client_packets", "client_bytes"]),
        ({"model": "sequence"}, ["size_0", "direction_0", "gap_0", "size_1"]),
        ({"model": "yatc"}, ["byte_0", "byte_1"]),
    ],
)
@pytest.mark.parametrize("split", [None, "test", "validation"])
def test_a_frame_has_features_label_and_split(options, first, split):
    capsplit.dataset("sample.pcap", "data", label="name", default_label="NA", split="50/0/50", **options)
    data = capsplit.load("data", split)
    frame = data.frame()
    assert list(frame.columns[: len(first)]) == first
    values = frame.drop(columns=["label", "split"]).to_numpy()
    numpy.testing.assert_array_equal(values.reshape(data.x.shape), data.x, strict=True)
    assert frame["label"].tolist() == [data.classes[place] for place in data.y]
    assert frame["split"].tolist() == [row["split"] for row in data.rows()]
    assert frame["label"].dtype == frame["split"].dtype == "string"


@pytest.mark.parametrize("label", ["NA", "1", "-1", "=a", "'=a", 'a,"b"'])
def test_a_label_stays_as_it_is(label):
    capsplit.dataset("sample.pcap", "data", label="name", default_label=label, where='name != "*"')
    data = capsplit.load("data")
    assert set(data.frame()["label"]) == {row["label"] for row in data.rows()} == {label}
    assert data.frame()["split"].isna().all()


@pytest.mark.usefixtures("summary")
def test_a_dataset_that_was_replaced_is_not_mixed_with_the_old_one():
    data = capsplit.load("data")
    capsplit.dataset("dataset", "data", recursive=True, model="yatc", split=(50, 0, 50), seed=1, delete=True)
    with pytest.raises(capsplit.Error, match="load it again"):
        data.frame()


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


def test_a_row_without_a_class_is_not_of_the_last_one():
    capsplit.dataset("sample.pcap", "old", label="name", model="stats")
    Path("truth.csv").write_text("label,dport\nexample.com,80\nnew,53\n")
    with pytest.warns(capsplit.CapsplitWarning, match="no class for new"):
        capsplit.dataset("sample.pcap", "data", like="old", label="truth.csv")
    data = capsplit.load("data")
    assert data.classes == ["example.com"]
    assert (data.y >= 0).tolist() == [row["server_port"] == "80" for row in data.rows()]
    want = [{"80": "example.com", "53": "new"}.get(row["server_port"], "missing") for row in data.rows()]
    assert data.frame()["label"].fillna("missing").tolist() == want
    assert [label for _, label in data.samples()] == data.y.tolist()
    with pytest.raises(IndexError, match="without a known class"):
        data.classes[data.y.min()]


def test_truth_files_are_a_list_and_their_headings_a_dict():
    Path("web.csv").write_text("kind,service\nweb,80\n")
    Path("dns.csv").write_text("kind,service\ndns,53\n")
    labels = {"label": ["web.csv", Path("dns.csv")], "label_column": "kind", "label_map": {"dport": "service"}}
    assert capsplit.dataset("sample.pcap", "data", **labels)["dataset"]["rows_by_class"] == {"dns": 6, "web": 6}
