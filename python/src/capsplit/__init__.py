"""Split pcap captures, list their sessions, and make labelled datasets of them.

Each function runs the program capsplit. A keyword argument is one of its long options, with ``_`` for ``-``:
``min_packets=3`` is ``--min-packets 3``, ``recursive=True`` is a switch, and a list repeats an option.
A failure raises `Error` with the program's message, and each of its warnings is a `CapsplitWarning`.
"""

from ._commands import Session, Summary, buckets, dataset, sessions, split
from ._load import Dataset, Rows, Samples, load
from ._program import CapsplitWarning, Error, program

__all__ = [
    "CapsplitWarning",
    "Dataset",
    "Error",
    "Rows",
    "Samples",
    "Session",
    "Summary",
    "buckets",
    "dataset",
    "load",
    "program",
    "sessions",
    "split",
]
