"""Turns Python values into a command line."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]
Inputs: TypeAlias = StrPath | Iterable[StrPath]
Value: TypeAlias = StrPath | bytes | float | date | timedelta | IPv4Address | IPv6Address | IPv4Network | IPv6Network
Option: TypeAlias = Value | Iterable[Value] | None

# The program takes these once, so their elements are joined instead of repeated.
_JOINED = frozenset({"columns", "features", "shape", "split"})
# These types are iterable, but each is one value.
_SINGLE = (str, bytes, IPv4Network, IPv6Network)


def arguments(inputs: Inputs, options: Mapping[str, Option]) -> list[str]:
    """Return the options, then ``--``, then the inputs, so that no path is taken for an option."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not paths:
        raise ValueError("the list of inputs is empty")
    words = [word for name, option in options.items() for word in _flag(name, option)]
    return [*words, "--", *(os.fspath(path) for path in paths)]


def _flag(name: str, option: Option) -> list[str]:
    flag = ("-" if len(name) == 1 else "--") + name.replace("_", "-")
    if option is None or option is False:
        return []
    if option is True:
        return [flag]
    if isinstance(option, _SINGLE) or not isinstance(option, Iterable):
        return [f"{flag}={_text(option)}"]
    texts = [_text(value) for value in option]
    if not texts:
        raise ValueError(f"{name} is an empty list; pass None to leave the option out")
    return [f"{flag}={text}" for text in ([",".join(texts)] if name in _JOINED else texts)]


def _text(value: Value) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, bytes):
        return "".join(f"\\x{byte:02x}" for byte in value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return str(value)
