import io
import json
import shutil
import subprocess
from datetime import datetime, timedelta, timezone
from ipaddress import ip_network
from pathlib import Path

import pandas
import pytest

import capsplit
from capsplit import _tar


def test_split_returns_the_summary():
    summary = capsplit.split("sample.pcap", "out", port=[80, 443], min_packets=2, compat=False, prefix=None)
    assert summary["files"] == len(list(Path("out").iterdir())) == 8
    assert summary["packets_read"] == 137


def test_split_keeps_a_summary_that_is_asked_for():
    summary = capsplit.split([Path("sample.pcap")], w="dns.pcap", filter="udp port 53", summary="summary.json")
    assert summary == json.loads(Path("summary.json").read_text())
    assert {row["server_port"] for row in capsplit.sessions("dns.pcap")} == {53}


@pytest.mark.parametrize("name", ["list", "-port", "a b;c.pcap"])
def test_any_name_is_an_input(name):
    shutil.copy("sample.pcap", name)
    assert capsplit.split(name, "out")["packets_read"] == 137


def test_sessions_are_the_rows_of_list(program):
    frame = pandas.DataFrame(capsplit.sessions("sample.pcap"))
    with subprocess.Popen([program, "list", "sample.pcap", "--format", "csv"], stdout=subprocess.PIPE) as listing:
        want = pandas.read_csv(listing.stdout)
    assert list(frame.columns) == list(want.columns)
    assert frame["bytes"].tolist() == want["bytes"].tolist()


def test_options_take_pythons_own_types():
    def ids(**options):
        return [row["id"] for row in capsplit.sessions("sample.pcap", columns=("id", "part"), **options)]

    everything = ids()
    assert ids(since=datetime(2000, 1, 1, tzinfo=timezone.utc), idle=timedelta(days=1)) == everything
    assert ids(until=datetime(2000, 1, 1, tzinfo=timezone.utc)) == []
    assert ids(ip=ip_network("0.0.0.0/0")) == ids(filter="ip")
    assert ids(contains=b"GET /") == ids(port=80) != everything
    assert ids(contains=bytearray(b"GET /")) == ids(port=80)
    assert len(ids(idle=timedelta(microseconds=1))) > len(everything)
    assert len(ids(active=timedelta(milliseconds=20))) > len(everything)


def test_buckets_are_the_files_of_a_split():
    capsplit.split("sample.pcap", "out", group="host")
    want = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    assert dict(capsplit.buckets("sample.pcap", group="host")) == want
    assert list(capsplit.buckets("sample.pcap", port=9)) == []


@pytest.mark.parametrize("prefix", ["é" * 20, "long" * 30])
def test_buckets_have_their_whole_names(prefix):
    capsplit.split("sample.pcap", "out", prefix=prefix)
    assert dict(capsplit.buckets("sample.pcap", prefix=prefix)) == {
        p.name: p.read_bytes() for p in Path("out").iterdir()
    }


def test_a_cut_stream_gives_only_whole_buckets(program):
    stream = subprocess.check_output([program, "-q", "sample.pcap", "--bundle", "-", "--prefix", "long" * 30])
    whole = list(_tar.members(io.BytesIO(stream)))
    for length in range(0, len(stream) - 1024, 199):
        read = []
        with pytest.raises(EOFError):
            read.extend(_tar.members(io.BytesIO(stream[:length])))
        assert read == whole[: len(read)]


def test_selections_and_edits_are_keywords():
    def ids(**options):
        return [row["id"] for row in capsplit.sessions("sample.pcap", **options)]

    Path("known.txt").write_text("10.0.0.7\n")
    assert ids(app="http") == ids(where="server_port == 80") == ids(port=80)
    assert set(ids(app="http", related=True)) > set(ids(app="http"))
    assert ids(exclude=Path("known.txt"), port=80) == ids(ip="10.0.0.8", port=80)
    assert ids(tunnel="inner", tunnel_port={"vxlan": 4800}, reuse=False, dedup=False) == ids()
    assert capsplit.split("sample.pcap", write="inner.pcap", decap=True)["packets_read"] == 137


def test_false_turns_reuse_off():
    capsplit.dataset("sample.pcap", "data", reuse=False, unique=False)
    command = capsplit.load("data").description["command"]
    assert [word for word in command if "--reuse" in word or "--unique" in word] == ["--reuse=false"]


def test_pseudonyms_keep_payloads_only_if_asked():
    Path("case.key").write_text("5a" * 32)

    def joined(**options):
        return b"".join(data for _, data in capsplit.buckets("sample.pcap", pseudonymize="case.key", **options))

    assert b"GET /" not in joined()
    assert b"GET /" in joined(keep_payloads=True)


def test_leaving_early_stops_the_program(monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(popen(*a, **k)) or started[-1])
    rows = capsplit.sessions(["sample.pcap"] * 200)
    next(rows)
    rows.close()
    assert started[0].returncode is not None


@pytest.mark.parametrize("call", [capsplit.split, capsplit.sessions, capsplit.buckets, capsplit.frame])
def test_a_failure_has_the_programs_message(call):
    with pytest.raises(capsplit.Error, match=r"missing\.pcap") as caught:
        list(call("missing.pcap"))
    assert caught.value.status == 1
    with pytest.raises(capsplit.Error, match=r"min_pakets=$") as caught:
        list(call("sample.pcap", min_pakets=1))
    assert caught.value.status == 2


def test_a_warning_points_at_the_caller():
    Path("cut.pcap").write_bytes(Path("sample.pcap").read_bytes()[:-1])
    with pytest.warns(capsplit.CapsplitWarning, match=r"cut\.pcap") as caught:
        capsplit.split("cut.pcap", "out")
    assert caught[0].filename == __file__
    with pytest.raises(capsplit.Error, match=r"cut\.pcap"):
        capsplit.split("cut.pcap", "strict", strict=True)


@pytest.mark.parametrize(
    ("inputs", "options"),
    [([], {}), ("sample.pcap", {"ip": []}), ("sample.pcap", {"write": "-"}), ("sample.pcap", {"pipe": True})],
)
def test_what_would_be_lost_or_select_all_is_refused(inputs, options):
    with pytest.raises(ValueError, match=r"empty|standard output"):
        capsplit.split(inputs, **options)


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("CAPSPLIT_PROGRAM", "no-such-program")
    with pytest.raises(capsplit.Error, match="no-such-program"):
        capsplit.split("sample.pcap")
