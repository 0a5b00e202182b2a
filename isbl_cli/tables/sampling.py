"""One pass over a table that keeps its labelled rows and a bounded random sample of the rest."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from isbl_cli.tables.labels import LabelReader
from isbl_cli.tables.reading import Chunk, Table

SAMPLE_ROWS = 40_000
_SAMPLE_CELLS = 16_000_000


@dataclass(frozen=True)
class Sample:
    chunk: Chunk  # in the table's order
    keys: np.ndarray  # its rows' classes, "" where unlabelled
    counts: Counter[str]  # of the whole table

    @property
    def n_rows(self) -> int:
        return self.counts.total()

    @property
    def n_labeled(self) -> int:
        return self.n_rows - self.counts[""]


def draw_sample(table: Table, labels: LabelReader, seed: int, labeled_only: bool = False) -> Sample:
    """Each row draws a lot, and the lowest lots stay, so neither chunks nor sorting matter.

    Labelled rows come first, up to half of the sample; past that, as many as there is room for.
    A class's first row always stays.
    """
    most = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(table.names))
    rng, counts = np.random.default_rng(seed), Counter[str]()
    chunks: list[Chunk] = []
    keys, lots = np.empty(0, object), np.empty(0)
    worst = {True: 1.0, False: -1.0 if labeled_only else 1.0}  # the lot to beat, if labelled and if not

    def thin() -> None:
        nonlocal chunks, keys, lots
        labeled, kept = keys != "", np.zeros(len(keys), bool)
        room = max(most // 2, most - int((~labeled).sum()))
        for group in (True, False):
            members = np.flatnonzero(labeled == group)
            if len(members) > room:
                members = members[np.argpartition(lots[members], room)[:room]]
                worst[group] = lots[members].max()
            kept[members], room = True, most - len(members)
        chunks, keys, lots = [Chunk.join(chunks).take(np.flatnonzero(kept))], keys[kept], lots[kept]

    for chunk in table.chunks():
        found, drawn = labels.read(chunk), rng.random(len(chunk))
        firsts = pd.Series(found).drop_duplicates()
        drawn[[row for row, key in firsts.items() if key and key not in counts]] = -1
        counts.update(pd.Series(found).value_counts().to_dict())
        hopeful = np.flatnonzero(drawn <= np.where(found != "", worst[True], worst[False]))
        chunks.append(chunk.take(hopeful))
        keys, lots = np.r_[keys, found[hopeful]], np.r_[lots, drawn[hopeful]]
        if len(keys) > 1.25 * most:
            thin()
    thin()
    return Sample(chunks[0], keys, counts)
