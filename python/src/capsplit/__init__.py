"""Split pcap captures, list their sessions, and make labelled datasets of them.

Each function runs the program capsplit. A keyword argument is one of its long options, with ``_`` for ``-``:
``min_packets=3`` is ``--min-packets 3``, ``recursive=True`` is a switch, a list repeats an option,
and a dict gives it once for each ``KEY=VALUE``.
A failure raises `Error` with the program's message, and each of its warnings is a `CapsplitWarning`.
"""

from ._commands import Session, Summary, buckets, dataset, sessions, split
from ._frame import frame
from ._load import Dataset, Samples, load
from ._program import CapsplitWarning, Error, program

__all__ = [
    "CapsplitWarning",
    "Dataset",
    "Error",
    "Samples",
    "Session",
    "Summary",
    "buckets",
    "dataset",
    "frame",
    "load",
    "program",
    "sessions",
    "split",
]
