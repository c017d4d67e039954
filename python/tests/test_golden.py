from pathlib import Path

import numpy

import capsplit

GOLDEN = Path(__file__).parents[2] / "testdata/golden"


def test_a_released_dataset_loads():
    data = capsplit.load(GOLDEN / "v1-dataset")
    assert data.x.shape == (14, 64)
    assert [data.classes[place] for place in data.y] == [row["label"] for row in data.rows()]
    numpy.testing.assert_array_equal(data.x, numpy.load(GOLDEN / "v1-dataset/x.npy"))
    assert [len(capsplit.load(GOLDEN / "v1-dataset", split).y) for split in ("train", "test")] == [9, 5]
    assert data.frame()["split"].value_counts().to_dict() == {"train": 9, "test": 5}
