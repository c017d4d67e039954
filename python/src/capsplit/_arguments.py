"""Turns Python values into a command line."""

import os
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from typing import NamedTuple, TypeAlias

StrPath: TypeAlias = str | os.PathLike[str]
Inputs: TypeAlias = StrPath | Iterable[StrPath]
Value: TypeAlias = StrPath | bytes | float | date | timedelta | IPv4Address | IPv6Address | IPv4Network | IPv6Network
Option: TypeAlias = Value | Iterable[Value] | Mapping[str, Value] | None

# The program takes these once, so their elements are joined instead of repeated.
_JOINED = frozenset({"columns", "features", "shape", "split"})
# These switches are on by default in some command, so False must reach the program.
_ON_BY_DEFAULT = frozenset({"reuse"})
_BINARY = (bytes, bytearray, memoryview)
# These types are iterable, but each is one value.
_SINGLE = (str, *_BINARY, IPv4Network, IPv6Network)


class Call(NamedTuple):
    """One run of the program."""

    command: str | None
    paths: list[str]
    values: dict[str, list[str]]
    """The texts that each keyword stands for. A switch has none."""

    @classmethod
    def of(cls, command: str | None, inputs: Inputs, options: Mapping[str, Option]) -> "Call":
        """Turn the arguments of a function into text."""
        paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        if not paths:
            raise ValueError("the list of inputs is empty")
        values = {
            name: _texts(name, option)
            for name, option in options.items()
            if option is not None and (option is not False or name in _ON_BY_DEFAULT)
        }
        return cls(command, [os.fspath(path) for path in paths], values)

    def in_format(self, name: str) -> "Call":
        """Return the call with the format that this package will parse."""
        if "format" in self.values:
            raise TypeError("format cannot be chosen, since the rows become Python objects")
        return self._replace(values={**self.values, "format": [name]})

    def words(self) -> list[str]:
        """Return the options, then ``--``, then the inputs, so that no path is taken for an option."""
        words = [self.command, "--quiet"] if self.command else ["--quiet"]
        for name, texts in self.values.items():
            words += [f"{_flag(name)}={text}" for text in texts] or [_flag(name)]
        return [*words, "--", *self.paths]

    def keyword_of(self, flag: str) -> str:
        """Return the keyword that was passed as a flag, or "" if none was."""
        return next((name for name in self.values if _flag(name) == flag), "")


def _flag(name: str) -> str:
    return ("-" if len(name) == 1 else "--") + name.replace("_", "-")


def _texts(name: str, option: Value | Iterable[Value] | Mapping[str, Value]) -> list[str]:
    if isinstance(option, bool):
        return [] if option else ["false"]
    if isinstance(option, _SINGLE) or not isinstance(option, Iterable):
        return [_text(option)]
    if isinstance(option, Mapping):
        texts = [f"{_text(key)}={_text(value)}" for key, value in option.items()]
    else:
        texts = [_text(value) for value in option]
    if not texts:
        raise ValueError(f"{name} is empty; pass None to leave the option out")
    return [",".join(texts)] if name in _JOINED else texts


def _text(value: Value) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, _BINARY):
        return "".join(f"\\x{byte:02x}" for byte in bytes(value))
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return str(value)
