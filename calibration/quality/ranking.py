"""Rank the models of a pairwise workspace, and set each against each."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import F, Q
from pydantic import BaseModel, Field

from calibration.quality.scope import TrafficFilter
from calibration.stats.releases import Release
from calibration.stats.strengths import POINTS, Game, strengths
from calibration.trust.labels import LabelGroup, label_groups
from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.errors import Refused
from review.cases.queries import part_digests

MOST_GAMES, MOST_MODELS = 50_000, 200


class RankedModel(BaseModel):
    model: str
    score: float = Field(description="Its Bradley-Terry strength: the log-odds of beating an average model.")
    interval: tuple[float, float]
    group: int = Field(description="No chain of games connects two groups, so their scores can't be compared.")
    games: int
    labels: int


class HeadToHead(BaseModel):
    model: str = Field(description="The one that ranks higher.")
    opponent: str
    games: int
    labels: int
    share: float | None = Field(description="Of their games, what people would give `model`. A tie is half a win.")
    interval: tuple[float, float]
    judge_share: float | None


class ModelRanking(BaseModel):
    ranking: list[RankedModel] = Field(description="Group by group, the best first.")
    head_to_head: list[HeadToHead]
    games: int = Field(description=f"The newest {MOST_GAMES:,} at most, among the {MOST_MODELS} busiest models.")
    labels: int

    @property
    def groups(self) -> int:
        return max((each.group for each in self.ranking), default=0)

    @property
    def conclusion(self) -> str:
        if not self.ranking:
            return "No pair names two different models."
        first, second = self.ranking[:2]
        among = f" No games connect the {self.groups} groups, so each is ranked by itself." if self.groups > 1 else ""
        if not self.labels:
            return f"The judge puts {first.model} first, but no label bears that out yet.{among}"
        if all(first.interval[0] > each.interval[1] for each in self.ranking[1:] if each.group == 1):
            return f"People would put {first.model} first, ahead of {second.model}.{among}"
        return f"{first.model} leads, but it is too early to say that people would put it first.{among}"


def rank_models(*, actor: Actor, workspace: Workspace, query: TrafficFilter) -> ModelRanking:
    require(actor, Ability.READ_DECISIONS, workspace)
    if not workspace.is_pairwise:
        raise Refused("Models are ranked from pairs. For single answers, group their quality by model.")
    games = _games(workspace, query)
    found = strengths(games)
    place = {each.model: number for number, each in enumerate(found)}
    meetings: dict[tuple[str, str], list[Game]] = defaultdict(list)
    for game in games:
        meetings[(game.a, game.b) if place[game.a] < place[game.b] else (game.b, game.a)].append(game)
    in_order = sorted(meetings, key=lambda pair: (place[pair[0]], place[pair[1]]))
    return ModelRanking(
        ranking=[RankedModel.model_validate(each._asdict() | {"interval": (each.low, each.high)}) for each in found],
        head_to_head=[_head_to_head(*pair, meetings[pair]) for pair in in_order],
        games=len(games),
        labels=sum(each.labels for each in found) // 2,
    )


def _games(workspace: Workspace, query: TrafficFilter) -> list[Game]:
    unnamed = Q(case__model_a="") | Q(case__model_b="") | Q(case__model_a=F("case__model_b"))
    newest = query.routings(workspace).exclude(unnamed).order_by("-case")
    rows = list(label_groups(newest, "case", "case__model_a", "case__model_b")[:MOST_GAMES])
    busiest = dict(Counter(model for row in rows for model in row[1:3]).most_common(MOST_MODELS))
    questions = part_digests([row[0] for row in rows], "input", "context")
    return [
        Game(a, b, group.judge, group.people, group.alike("a", question=questions.get(case, case)))
        for case, a, b, *columns in rows
        if a in busiest and b in busiest
        for group in [LabelGroup(*columns)]
    ]


def _head_to_head(model: str, opponent: str, games: Sequence[Game]) -> HeadToHead:
    def wins_of(name: str) -> Release:
        return Release([game.as_seen_by(name) for game in games])

    wins, losses = wins_of(model), wins_of(opponent)
    judged = [POINTS[game.judge] if game.a == model else 1 - POINTS[game.judge] for game in games if game.judge]
    return HeadToHead(
        model=model,
        opponent=opponent,
        games=len(games),
        labels=wins.labels,
        share=(1 + wins.rate - losses.rate) / 2 if wins.labels else None,
        interval=((1 + wins.interval[0] - losses.interval[1]) / 2, (1 + wins.interval[1] - losses.interval[0]) / 2),
        judge_share=sum(judged) / len(judged) if judged else None,
    )
