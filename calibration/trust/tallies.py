"""Counts over a workspace's routed cases. Each block of cases is counted again when it changes, and the total moved."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import groupby
from typing import Any

import orjson
from django.db import connection, transaction
from django.db.models import BigIntegerField, DateTimeField, ExpressionWrapper, F, QuerySet, Value

from calibration.trust.changes import EVIDENCE, FIGURES
from calibration.trust.models import BlockCount, Total
from judgegov.base.access.models import Workspace
from judgegov.base.db import Lock, any_of, lock, run, waited_turn
from review.routing.models import Routing

BLOCK = 1024
BLOCKS_A_QUERY = 64
Row = tuple[Any, ...]
# Each group, as JSON, with its sums.
Groups = dict[str, list[int]]

# The ORM has no DELETE ... RETURNING. A note that commits later stays for the next count, whatever its id.
_TAKEN = "WITH taken AS (DELETE FROM trust_changed WHERE workspace_id = %(workspace)s AND name = %(name)s RETURNING *)"
_BLOCKS = "SELECT DISTINCT generate_series(first_case / %(size)s, last_case / %(size)s) AS block FROM taken"
_HAND_OUT = f"""{_TAKEN}
    INSERT INTO trust_changed (workspace_id, name, first_case, last_case)
    SELECT workspace_id, name, block * %(size)s, block * %(size)s FROM ({_BLOCKS}) blocks, trust_total
    WHERE workspace_id = %(workspace)s AND name <> '{EVIDENCE}'"""


@contextmanager
def in_turn(space: Lock, workspace: Workspace) -> Iterator[None]:
    """Keep others from these counts until what is written here has committed."""
    if connection.in_atomic_block:
        lock(space, workspace.pk)
        yield
    else:
        with waited_turn(space, workspace.pk):
            yield


@contextmanager
def one_snapshot() -> Iterator[None]:
    """Another transaction is then seen whole or not at all, however many blocks it changed."""
    outermost = not connection.in_atomic_block
    with transaction.atomic():
        if outermost:
            run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", [])
        yield


class KeptCount:
    """What `groups` gives, a grouped query over routings whose last `sums` columns add up.

    It may read only what `changes.py` watches. `variant` holds any time that it is filtered by.
    """

    sums = 1

    def __init__(self, workspace: Workspace, name: str, groups: QuerySet[Any], variant: str = "") -> None:
        self.workspace, self.name, self.groups, self.variant = workspace, name, groups, variant
        self.kept = BlockCount.objects.filter(workspace=workspace, name=self.name)

    def rows(self) -> list[Row]:
        """Up to date, with JSON's types."""
        with in_turn(Lock.TRUST_FIGURES, self.workspace):
            run(_HAND_OUT, {"workspace": self.workspace.pk, "name": FIGURES, "size": BLOCK})
            return self.catch_up()

    def catch_up(self) -> list[Row]:
        """Callers have the turn."""
        with one_snapshot():
            total, _ = Total.objects.get_or_create(workspace=self.workspace, name=self.name)
            taken = run(f"{_TAKEN} {_BLOCKS}", {"workspace": self.workspace.pk, "name": self.name, "size": BLOCK})
            blocks, version = {block for (block,) in taken.rows}.union(self.lapsed()), self._version()
            groups: Groups = orjson.loads(total.groups)
            if total.version != version:
                self.kept.delete()
                groups, blocks = {}, set(self.routings().values_list(block_of_case(), flat=True).distinct())
            for adjacent in _runs(blocks):
                self._recount(adjacent, groups)
            if blocks or total.version != version:
                total.version, total.groups = version, orjson.dumps(groups).decode()
                total.save()
        return rows_of(groups)

    def _version(self) -> str:
        """So that a release that counts otherwise starts again. A set's items come in any order."""
        sql, parameters = self.groups.query.sql_with_params()
        constants = sorted(repr(each) for each in parameters if not isinstance(each, datetime))
        return hashlib.sha256(repr((sql, constants, self.variant, BLOCK)).encode()).hexdigest()

    def _recount(self, blocks: Sequence[int], total: Groups) -> None:
        outdated = self.kept.filter(any_of("block", blocks))
        before, after = list(outdated), self.count((blocks[0] * BLOCK, (blocks[-1] + 1) * BLOCK - 1))
        for sign, parts in ((-1, before), (1, after)):
            for part in parts:
                for group, sums in orjson.loads(part.groups).items():
                    so_far = total.get(group, [0] * self.sums)
                    total[group] = [have + sign * more for have, more in zip(so_far, sums, strict=True)]
                    if not any(total[group]):
                        del total[group]
        outdated.delete()
        BlockCount.objects.bulk_create(after)

    def count(self, cases: tuple[int, int]) -> list[BlockCount]:
        groups: dict[int, Groups] = defaultdict(dict)
        times = defaultdict(list)
        found = self.groups.filter(case__pk__range=cases).annotate(block=block_of_case(), earliest=self.earliest())
        for *row, block, earliest in found:
            groups[block][orjson.dumps(row[: -self.sums]).decode()] = row[-self.sums :]
            if earliest:
                times[block].append(earliest)
        return [
            BlockCount(
                workspace=self.workspace,
                name=self.name,
                block=block,
                groups=orjson.dumps(own).decode(),
                earliest=min(times[block], default=None),
            )
            for block, own in groups.items()
        ]

    # For counts of fewer cases, and those that keep more than sums.

    def routings(self) -> QuerySet[Routing]:
        return Routing.objects.filter(workspace=self.workspace)

    def earliest(self) -> Any:
        return Value(None, DateTimeField())

    def lapsed(self) -> Iterable[int]:
        """The blocks that the clock has changed."""
        return ()


def block_of_case() -> Any:
    return ExpressionWrapper(F("pk") / BLOCK, BigIntegerField())


def rows_of(groups: Groups) -> list[Row]:
    """In an order that doesn't depend on the order of the changes."""
    return [
        (*(tuple(value) if isinstance(value, list) else value for value in orjson.loads(group)), *sums)
        for group, sums in sorted(groups.items())
    ]


def _runs(blocks: Iterable[int]) -> Iterator[list[int]]:
    for _, own in groupby(enumerate(sorted(blocks)), lambda at: (at[1] - at[0], at[0] // BLOCKS_A_QUERY)):
        yield [block for _, block in own]
