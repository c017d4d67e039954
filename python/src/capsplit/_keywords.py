"""Rewords the program's messages, so that they name Python's keywords in place of its options."""

import functools
import os
import re
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from ._arguments import Call

# An option in the program's help, such as "  -s, --group GROUP  what a bucket is".
_HELP_LINE = re.compile(r"^  (?:(?P<letter>-\w), )?(?P<long>--?\w[\w-]+)(?P<placeholder> \S|\[)?", re.MULTILINE)
_MENTION = re.compile(
    r"""
    "(?:\\.|[^"\\])*" | `[^`]*` | (?<!\w)'[^']*'     # Quotes hold the user's text or a shell command.
    | (?<![^\s(]) (?P<flag>--?[a-z][a-z0-9-]*) (?![\w/-]|\.\w)
      (?: (?P<joint>[ =]) (?P<word>"(?:\\.|[^"\\])*"|(?!--?[a-z])[^\s"'`]*[^\s"'`,;:.)]) )?
    """,
    re.VERBOSE,
)
# A word after an option that is surely its value: a quotation, number, placeholder or file name.
_VALUE = re.compile(r'"|-?\d|[A-Z]{2}|\S*\w[.=/]\w')


class _Keyword(NamedTuple):
    name: str
    is_switch: bool


def reworded(line: str, call: Call, program: str) -> str:
    """Return a line of a message with ``label_zone=`` for ``--label-zone``, except within the user's own text."""
    if line.startswith(" "):  # it repeats an expression, with a mark under the fault
        return line
    own = list(_own_spans(line, call))

    def reword(mention: re.Match[str]) -> str:
        flag, joint, word = mention.group("flag", "joint", "word")
        if flag is None or any(start <= mention.start() and mention.end("flag") <= end for start, end in own):
            return mention[0]
        keyword = _keywords(program, call.command).get(flag)
        if keyword is None:
            return call.keyword_of(flag) + "=" if call.keyword_of(flag) and not word else mention[0]
        rest = mention[0].removeprefix(flag)
        if rest == "=false":
            return f"{keyword.name}=False"
        if keyword.is_switch:
            return f"{keyword.name}=True{rest}"
        if word and (joint == "=" or _VALUE.match(word) or word in call.values.get(keyword.name, [])):
            return f"{keyword.name}={word}" if word.isdigit() or word[0] == '"' else f'{keyword.name}="{word}"'
        return f"{keyword.name}={rest}"

    return _MENTION.sub(reword, line)


def _own_spans(line: str, call: Call) -> Iterator[tuple[int, int]]:
    """Yield where a line repeats an input or a value, or names a file in a directory that was given."""
    texts = {*call.paths, *(text for values in call.values.values() for text in values)} - {""}
    for text in texts | {os.path.normpath(text) for text in texts}:
        if "-" not in text and text + os.sep not in line:
            continue
        for found in re.finditer(re.escape(text), line):
            yield found.span()
            if line.startswith(os.sep, found.start() + len(text.rstrip(os.sep))):
                ends = (end.start() for end in re.finditer(r"[\s:,;)]|$", line))
                yield from ((found.start(), end) for end in ends if os.path.lexists(line[found.start() : end]))


@functools.cache
def _keywords(program: str, command: str | None) -> dict[str, _Keyword]:
    """Return the keyword for each spelling of an option. They are read from the help, so that none is missed."""
    keywords: dict[str, _Keyword] = {}
    for words in [["--help-all"], *([[command, "--help"]] if command else [])]:
        text = subprocess.run([program, *words], capture_output=True, check=False).stdout.decode(errors="replace")
        for option in _HELP_LINE.finditer(text):
            name = option["long"].lstrip("-")
            keyword = _Keyword(name.replace("-", "_"), is_switch=not option["placeholder"])
            keywords |= dict.fromkeys([option["long"], f"--{name}", option["letter"]], keyword)
    return keywords
