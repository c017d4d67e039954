import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import capsplit


def write_queries(path, *sessions):
    """Write a capture in nanoseconds, with a DNS session for each list of names."""
    records = [struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, 101)]
    for number, names in enumerate(sessions):
        for name in names:
            dns = struct.pack(">6HB", 1, 0, 1, 0, 0, 0, len(name)) + name.encode() + b"\0\0\1\0\1"
            udp = struct.pack(">4H", 40000 + number, 53, 8 + len(dns), 0) + dns
            ip = struct.pack(">BBHIBBHII", 0x45, 0, 20 + len(udp), 0, 64, 17, 0, 0x0A000001, 0x0A000002) + udp
            records.append(struct.pack("<4I", 1700000000, number, len(ip), len(ip)) + ip)
    Path(path).write_bytes(b"".join(records))


def all_columns():
    """Ask the program, so that a new column is tested as soon as it exists."""
    with pytest.raises(capsplit.Error) as caught:
        list(capsplit.sessions("sample.pcap", sort="?"))
    return re.search(r"use one of (\w+(?:, (?!or )\w+)*)", str(caught.value))[1].split(", ")


def assert_same_as_sessions(**options):
    frame, rows = capsplit.frame("sample.pcap", **options), list(capsplit.sessions("sample.pcap", **options))
    assert list(frame) == list(rows[0])
    for heading, column in frame.items():
        want = [row[heading] if row[heading] != "" else None for row in rows]
        got = column.astype(object).where(column.notna(), None).tolist()
        if column.dtype == "datetime64[ns, UTC]":
            want = [pandas.Timestamp(text) for text in want]
        assert got == (pytest.approx(want, rel=1e-12) if column.dtype == "float64" else want), heading
    pandas.testing.assert_frame_equal(capsplit.frame("sample.pcap", port=9, **options), frame[:0])
    return frame


@pytest.mark.parametrize("group", [None, "host", "name"])
def test_every_column_has_the_values_of_sessions_and_one_type(group):
    columns = all_columns()
    with_text = assert_same_as_sessions(columns=columns, group=group)
    plain = assert_same_as_sessions(columns=[c for c in columns if c not in ("name", "names", "input")], group=group)
    pandas.testing.assert_frame_equal(plain, with_text[plain.columns])


def test_columns_have_proper_types():
    want = {"id": "Int64", "client": "string", "client_port": "Int64", "first": "datetime64[ns, UTC]"}
    want |= {"bytes": "int64", "client_size_min": "float64", "ja4": "string"}
    assert capsplit.frame("sample.pcap", columns=list(want)).dtypes.to_dict() == want


def test_a_row_of_one_missing_value_is_kept():
    ports = capsplit.frame("sample.pcap", columns="server_port")["server_port"]
    assert len(ports) == len(capsplit.frame("sample.pcap"))
    assert ports.isna().any()


def test_text_stays_as_it_is():
    names = [["nan"], ["1"], ["=a"], ["'=a"], ["my printer", 'a,"b"']]
    write_queries("-in.pcap", *names)
    frame = capsplit.frame("-in.pcap", columns=iter(["+name", "names", "input"]))
    assert frame["names"].tolist() == names
    assert frame["name"].tolist() == [session[0] for session in names]
    assert set(frame["input"]) == {"-in.pcap"}


@pytest.mark.parametrize("columns", ["first", "first,name"])
def test_times_keep_their_nanoseconds(columns):
    write_queries("in.pcap", ["a"], ["b"])
    times = capsplit.frame("in.pcap", columns=columns)["first"]
    assert [time.value for time in times] == [1700000000_000000000, 1700000000_000000001]


def test_a_time_that_pandas_cannot_hold_is_missing():
    section = struct.pack("<IIIHHqI", 0x0A0D0D0A, 28, 0x1A2B3C4D, 1, 0, -1, 28)
    interface = struct.pack("<IIIII", 1, 20, 1, 0, 20)
    packet = struct.pack("<7I16xI", 6, 48, 0, 1 << 22, 0, 16, 16, 48)  # 2 ** 54 microseconds is in the year 2540
    Path("in.pcapng").write_bytes(section + interface + packet)
    with pytest.warns(capsplit.CapsplitWarning, match=r"first is NaT in 1 of the rows"):
        assert capsplit.frame("in.pcapng", columns="first")["first"].isna().tolist() == [True]


def test_several_inputs_have_the_same_columns_with_and_without_text():
    inputs = ["sample.pcap", shutil.copy("sample.pcap", "copy.pcap")]
    assert list(capsplit.frame(inputs, columns="+name")) == [*capsplit.frame(inputs), "name"]


def test_a_damaged_input_is_an_error():
    Path("bad.pcap").write_bytes(Path("sample.pcap").read_bytes() + b"\xff" * 100)
    with pytest.raises(capsplit.Error, match=r"bad\.pcap"):
        capsplit.frame("bad.pcap")


def test_pandas_is_optional(monkeypatch):
    code = "import capsplit, sys; sys.exit('pandas' in sys.modules or 'numpy' in sys.modules)"
    subprocess.run([sys.executable, "-B", "-c", code], cwd=Path(capsplit.__file__).parents[1], check=True)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        capsplit.frame("sample.pcap")


@pytest.mark.parametrize("columns", ["cic", "cic,name"])
def test_cicflowmeters_columns(columns):
    frame = capsplit.frame("sample.pcap", columns=columns)
    rows = list(capsplit.sessions("sample.pcap", columns=columns))
    assert frame["Timestamp"].tolist() == [pandas.Timestamp(row["Timestamp"], tz="UTC") for row in rows]
    assert frame["Flow Duration"].tolist() == [row["Flow Duration"] for row in rows]
    types = frame.dtypes.astype(str).tolist()
    assert types[:7] == ["string", "string", "Int64", "string", "Int64", "Int64", "datetime64[ns, UTC]"]
    assert set(types[7 : list(frame).index("Label")]) == {"float64"}
    pandas.testing.assert_frame_equal(capsplit.frame("sample.pcap", columns=columns, port=9), frame[:0])
