"""A judge that reads another's scores for one criterion, or against another pass mark."""

from collections.abc import Sequence

from review.judges.judgments import Judged, reassess
from review.judges.kinds.composite import Composite


class Reading(Composite):
    def derive(self, heard: Sequence[Judged]) -> list[Judged]:
        earlier = self.judge.part_judges[0].pass_mark
        return [(reassess(fields, self.judge, earlier) | {"judge_id": self.judge.pk}, said) for fields, said in heard]
