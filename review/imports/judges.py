"""The judges that an import names."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.errors import Conflict
from judgegov.base.rows import reserve_ids
from review.authority.stops import note_served
from review.criteria.models import CriteriaVersion
from review.judges.actions import register_judge
from review.judges.models import Judge, JudgeState
from review.judges.queries import all_judges
from review.judges.storing import HeldJudges, hand_over


class NamedJudges:
    """A new judge has only a reserved id until the import ends: a row would make all who use its name wait so long."""

    def __init__(self, actor: Actor, workspace: Workspace, criteria: CriteriaVersion) -> None:
        self.actor, self.workspace, self.criteria = actor, workspace, criteria
        self.known: dict[str, Judge] = {}
        self.new: dict[str, Judge] = {}
        self.served: dict[str, dict[str, None]] = defaultdict(dict)
        self.unread: set[str] = set()
        self.added: list[str] = []

    def hold(self, names: set[str]) -> HeldJudges:
        """Call it with the cases locked, so that judgments which another import gave them are recognised."""
        if unknown := names - self.known.keys():
            self._adopt(unknown)
            for name in sorted(unknown - self.known.keys() - self.new.keys()):
                (pk,) = reserve_ids(Judge, 1)
                judge = self.new[name] = Judge(pk=pk, workspace=self.workspace, name=name, criteria=self.criteria)
                judge.state = JudgeState()
        held = HeldJudges(self[name].pk for name in names)
        self.known = {name: held[judge] for name, judge in self.known.items()}
        return held

    def __getitem__(self, name: str) -> Judge:
        return self.known.get(name) or self.new[name]

    def finish(self) -> None:
        """In the order of their names, as every import does, so that no two wait for each other."""
        self.added = sorted(self.new)
        for name in self.added:
            with suppress(Conflict):  # Another import has just registered it.
                register_judge(actor=self.actor, workspace=self.workspace, name=name, pk=self.new[name].pk)
        if self.new:
            self._adopt(list(self.new))
        for name in sorted(name for name, models in self.served.items() if any(models)):
            note_served(self.known[name], self.served[name])

    @property
    def to_assign(self) -> list[str]:
        """Those whose scores can't be read yet, and the new ones if the import brought several."""
        return sorted(self.unread.union(self.added if len(self.served) > 1 else ()))

    def _adopt(self, names: Collection[str]) -> None:
        for judge in [each for each in all_judges(self.workspace) if each.name in names]:
            self.known[judge.name] = judge
            if (reserved := self.new.pop(judge.name, judge)).pk == judge.pk:
                continue
            if judge.criteria_id != reserved.criteria_id:
                raise Conflict(f"The judge “{judge.name}” was added meanwhile, under other criteria. Import again.")
            hand_over(reserved.pk, judge)
