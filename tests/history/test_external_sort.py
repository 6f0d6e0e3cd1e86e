"""The sort on disk gives what a sort in memory would."""

from io import BytesIO
from itertools import chain, pairwise
from random import Random

import pytest

from custom_components.house_rules.history.sources import external_sort
from custom_components.house_rules.history.sources.row_columns import RowColumns


@pytest.mark.parametrize("seed", range(20))
def test_it_is_stable_and_keeps_each_instant_together(seed, monkeypatch):
    monkeypatch.setattr(external_sort, "_BLOCK", 3)
    draw = Random(seed).randrange
    lots = [[(draw(30), draw(9)) for _ in range(draw(40))] for _ in range(draw(6))]
    sorter = external_sort.ExternalSort(BytesIO())
    for lot in lots:
        times, entities = [row[0] for row in lot], [row[1] for row in lot]
        sorter.add(RowColumns.of(times, entities, ["on"] * len(lot), [None] * len(lot)))
        sorter.flush()
    start = draw(-20, 32)
    batches = [[*zip(b.times, b.entities, strict=True)] for b in sorter.since(start)]
    later = (row for row in chain(*lots) if row[0] >= start)
    assert list(chain(*batches)) == sorted(later, key=lambda row: row[0])
    assert all(one[-1][0] < other[0][0] for one, other in pairwise(batches))
