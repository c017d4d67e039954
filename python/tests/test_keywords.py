from pathlib import Path

import pytest

import capsplit
from capsplit._arguments import Call
from capsplit._keywords import reworded


@pytest.mark.parametrize(
    ("line", "want"),
    [
        ("give it with --label-zone, such as -03:00", "give it with label_zone=, such as -03:00"),
        (
            "use -d to replace it, or choose another with -o",
            "use delete=True to replace it, or choose another with output=",
        ),
        ("--idle cannot be used with -s host: it", 'idle= cannot be used with group="host": it'),
        ("select it with -port 80 (or -ip)", "select it with port=80 (or ip=)"),
        ("as in --label truth.csv", 'as in label="truth.csv"'),
        ('--label-column "a --all" takes', 'label_column="a --all" takes'),
        ("try --reorder=2s or --reuse=false", 'try reorder="2s" or reuse=False'),
        ("the file's -recursive --merge isn't", "the file's recursive=True merge=True isn't"),
        ("\"a --all\" or `tail -f x` or 'capsplit dataset --join'", None),
        ("a-d, a/--all, --all.pcap, --all-of-it and --other", None),
        ("  a --idle", None),
    ],
)
def test_options_become_keywords(program, line, want):
    call = Call.of("dataset", "in.pcap", {"group": "host"})
    assert reworded(line, call, str(program)) == (want or line)


def test_an_error_names_keywords():
    with pytest.raises(capsplit.Error, match=r"^label_zone= needs") as caught:
        capsplit.dataset("sample.pcap", "data", label_zone="UTC")
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("given", ["in/a --all -d b.pcap", "in", "in/", "./in"])
def test_a_files_name_is_left_alone(given):
    Path("in").mkdir()
    Path("in/a --all -d b.pcap").write_bytes(Path("sample.pcap").read_bytes()[:-1])
    with pytest.warns(capsplit.CapsplitWarning, match=r"a --all -d b\.pcap"):
        capsplit.split(given, "out")


def test_a_value_is_left_alone():
    capsplit.dataset("sample.pcap", "my --all data")
    with pytest.raises(capsplit.Error, match=r"my --all data.* use delete=True"):
        capsplit.dataset("sample.pcap", "my --all data")
