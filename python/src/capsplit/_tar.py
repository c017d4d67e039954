"""Reads the tar stream that the program writes.

The module tarfile spends longer on a header than the program does on a whole session.
"""

from collections.abc import Iterator
from typing import IO

_BLOCK = 512
_NAME, _SIZE, _TYPE = slice(0, 100), slice(124, 135), 156
_EXTENDED_HEADER = ord("x")


def members(stream: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each whole file. Raise EOFError if the stream lacks its end."""
    extended: dict[bytes, bytes] = {}
    while len(header := stream.read(_BLOCK)) == _BLOCK:
        if header[0] == 0:
            return
        size = int(extended[b"size"]) if b"size" in extended else int(header[_SIZE], 8)
        content = stream.read(size)
        if len(content) < size:
            break
        stream.read(-size % _BLOCK)
        if header[_TYPE] == _EXTENDED_HEADER:
            extended = dict(_records(content))
        else:
            name = extended.get(b"path") or header[_NAME].rstrip(b"\0")
            yield name.decode(errors="surrogateescape"), content
            extended = {}
    raise EOFError


def _records(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the key and value of each line ``LENGTH key=value``, which holds what is too long for a header."""
    while content:
        length = int(content.partition(b" ")[0])
        key, _, value = content[: length - 1].partition(b" ")[2].partition(b"=")
        yield key, value
        content = content[length:]
