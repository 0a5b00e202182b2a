"""Find what parts the cells of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np

from isbl_cli.tables.cells import name_key
from isbl_cli.tables.formats.contents import MAX_ROW_BYTES
from isbl_cli.tables.header import HEAD_ROWS

SPACES = " "

_NUMBER = re.compile(r"[-+]?\d[\d.,]*\d")
_LEFT_UNPARTED = re.compile(r"[,;\t|]|\d +\d")
_WIDEST_ALIGNED = 10_000  # characters

csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_BYTES))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True  # if not, a quote is a character like any other
    cuts: tuple[int, ...] = ()  # where aligned columns start, if some cells are blank or hold spaces

    def reader(self, lines: list[str], strict: bool = False) -> Any:
        """A `csv.reader`. With spaces, each line is one row."""
        if self.delimiter != SPACES:
            quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
            return csv.reader(lines, delimiter=self.delimiter, quoting=quoting, strict=strict)  # type: ignore[arg-type]
        return csv.reader(map(self._tabbed, lines), delimiter="\t", quoting=csv.QUOTE_NONE)

    def _tabbed(self, line: str) -> str:
        line = line.rstrip().replace("\t", " ")
        if not self.cuts:
            line = line.removeprefix("# ")  # NumPy writes that before its header
            words = re.findall(r'"([^"]*)"(?= |$)|([^ ]+)', line) if '"' in line else None
            return "\t".join(map("".join, words) if words else line.split())
        if any(line[cut - 1 : cut].strip() for cut in self.cuts):
            return line  # out of line, so it is reported as a row of one cell
        return "\t".join(line[start:end].strip() for start, end in pairwise((0, *self.cuts, None)))


def find_dialect(lines: list[str], delimiter: str | None, expected: Collection[str]) -> Dialect:
    candidates = [Dialect(each) for each in delimiter or "\t;,|"]
    filled = list(islice(filter(str.strip, lines), HEAD_ROWS))
    first = filled[0][:200] if filled else ""
    one_column = len(first.split()) < 2 or name_key(first) in map(name_key, expected)
    if delimiter == SPACES or not (delimiter or one_column):
        candidates += [Dialect(SPACES), *_aligned(filled)]
    best = max(candidates, key=lambda dialect: _score(dialect, filled))
    return Dialect("\t", quoted=False) if best.delimiter == "\t" and _quotes_are_plain(lines) else best


def _score(dialect: Dialect, lines: list[str]) -> tuple[float, float]:
    """The share of rows that have one width and, to break ties, of those in which nothing is left to part."""
    rows = list(dialect.reader(lines))
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda each: (widths[each], each), default=0)
    share = widths[width] / max(1, len(rows))
    if width < 2:
        return (share / 3 if dialect.delimiter == "," else 0.0), 0.0
    whole = [row for row in rows if len(row) == width][:20]
    clean = sum(all(_NUMBER.fullmatch(c) or not _LEFT_UNPARTED.search(c) for c in row) for row in whole)
    if dialect.delimiter == SPACES and (share < 0.8 or clean < len(whole) / 2):  # else any prose would do
        return 0.0, 0.0
    return share, clean / len(whole)


def _aligned(lines: list[str]) -> Iterator[Dialect]:
    """Columns start after the places that are blank in every line."""
    if len(lines) < 3 or (width := max(map(len, lines))) > _WIDEST_ALIGNED:
        return
    ink = ~np.strings.isspace(np.array([line.ljust(width) for line in lines]).view("U1").reshape(-1, width))
    starts, ends = np.flatnonzero(np.diff(ink.any(axis=0), prepend=False, append=False)).reshape(-1, 2).T
    below = [ink[1:, start:end].any() for start, end in zip(starts, ends, strict=True)]
    # A word with nothing below it, one space from the next, is part of a longer name.
    # And one that few lines reach is the end of a long cell.
    own = [
        ink[0, a:b].any() or ink[:, a:b].any(axis=1).mean() > 0.5 for a, b in zip(starts, ends, strict=True)
    ]
    cuts = [
        int(starts[n])
        for n in range(1, len(starts))
        if own[n] and (starts[n] - ends[n - 1] > 1 or all(below[n - 1 : n + 1]))
    ]
    if cuts and np.mean(ink[:, cuts[0] :].any(axis=1)) > 0.5:
        yield Dialect(SPACES, cuts=tuple(cuts))


def _quotes_are_plain(lines: list[str]) -> bool:
    """Many writers of TSV quote nothing: each line is a whole row, but not if quotes are obeyed."""
    tabs = [line.count("\t") for line in lines if "\t" in line]
    if len(set(tabs)) > 1 or not any('"' in line for line in lines):
        return False
    start = next((n for n, line in enumerate(lines) if "\t" in line), 0)
    if len(rows := list(filter(str.strip, lines[start:]))) > len(tabs):
        return False
    try:
        return sum(1 for _ in Dialect("\t").reader(rows, strict=True)) < len(rows)
    except csv.Error:
        return True
