"""Choose the cut of a judge that gives a score, and save it as a new judge over the same judgments."""

from collections import defaultdict
from itertools import product
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from calibration.gold.queries import find_version, labelled_for, require_unsealed, usable_cases, working_half
from calibration.runs.wording import plain
from calibration.stats.cuts import errors_by_cut, loosest_cut
from calibration.stats.ranking import auroc
from calibration.stats.scoring import JudgeAnswer, Observation, score
from judgegov.base.access.roles import Ability, Actor, require
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.policies.queries import current
from judgegov.base.ui.templatetags.ui import percent
from review.authority.policy import PromotionPolicy
from review.authority.state import Authority
from review.calls.definitions import Line
from review.calls.queries import heard_votes
from review.judges.actions import ENDPOINT_FIELDS, register_judge
from review.judges.homework import homework_among
from review.judges.kinds.cut import score_of, under_cut
from review.judges.models import Judge, Judgment
from review.teams.actions import make_first_judge, may_go_live
from review.teams.directions import shown_by_people
from review.teams.sent import sent_by

CURVE_POINTS = 100
INHERITED = (*ENDPOINT_FIELDS, "model", "lineage", "repeats", "criteria")
Said = dict[int, list[Any]]


class CutRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    gold: Line = Field(description="An unsealed gold set.")
    criterion: Line = Field("", description="Whose score to cut. Left out: its own `score`, or the chance of `pass`.")
    max_fpr: float | None = Field(None, gt=0, lt=1, description="Left out: the threshold in force.")
    name: Line = Field("", description="Saves the cut as a new judge of this name.")


class CutPoint(BaseModel):
    cut: float
    fpr: float
    fnr: float


class HeldOutRates(BaseModel):
    gold_set_size: int
    fpr: float | None
    fnr: float | None
    agreement: float | None
    intervals: dict[str, tuple[float, float]]
    counts: dict[str, tuple[int, int]]


class CutResult(BaseModel):
    parent: str
    criterion: str
    max_fpr: float
    auroc: float = Field(description="On all labelled cases that have a score and did not shape the judge.")
    intervals: dict[str, tuple[float, float]]
    always_fail: float = Field(description="The agreement of failing everything.")
    curve: list[CutPoint] = Field(description="On the working half.")
    chosen: CutPoint | None = Field(description="On the working half.")
    cut: float | None = Field(description="Scores at or over it pass. Null if none is shown to keep the limit.")
    up_to: bool = Field(False, description="A low score is the good one, so those at or under the cut pass.")
    score: str = Field("probability", exclude=True)
    held_out: HeldOutRates | None = Field(description="With the cut, on the other half.")
    held_out_before: HeldOutRates = Field(description="The judge's own verdicts there.")
    judge: str | None = None

    @property
    def rule(self) -> str:
        return f"the {self.score} must be {self.cut:g} or {'less' if self.up_to else 'more'}"

    @property
    def conclusion(self) -> str:
        limit = f"{self.max_fpr * 100:g}%"
        if self.cut is None or self.held_out is None:
            return f"No cut is shown to keep false passes under {limit}. Allow more of them, or label more failures."
        return (
            f"To keep false passes under {limit}, {self.rule}."
            f" On the held-out half that passes {percent(self.held_out.fpr)} of the bad answers"
            f" and fails {percent(self.held_out.fnr)} of the good ones."
        )


def choose_cut(*, actor: Actor, judge: Judge, request: CutRequest) -> CutResult:
    """The working half chooses, and the other half reports. Nothing is sent to any model."""
    workspace, source = judge.workspace, judge.speaker
    require(actor, Ability.MANAGE if request.name else Ability.READ, workspace)
    if workspace.is_pairwise:
        raise Refused("A cut turns a score into pass or fail, so it is for pointwise workspaces.")
    version = find_version(workspace, request.gold)
    require_unsealed(version.gold_set)
    if judge.colleagues:
        raise Refused(f"{judge} is a {judge.kind}. Choose a cut for one of its judges.")
    labelled = labelled_for(judge, usable_cases(version).filter(case__sealed=False))
    truth = {case: entry.verdict for case, entry in labelled.items()}
    said = _judgments(source, truth)
    up_to = not request.criterion and _low_is_good(judge, said, truth)
    sign = -1 if up_to else 1  # From here on a higher score is a better one.
    criterion, scores = _scores(source, said, request.criterion, sign)
    is_bare = not criterion and any(each["score"] is not None for own in said.values() for each in own)
    unseen = sorted(scores.keys() - homework_among(scores.keys(), source))
    found = auroc([scores[case] for case in unseen], [truth[case] == "pass" for case in unseen])
    if found is None:
        raise Refused(
            f"A cut needs scored cases that people passed and that they failed, and {version} lacks one kind."
        )

    working = working_half(scores)
    sides: dict[str, list[float]] = {"fail": [], "pass": []}
    for case in working:
        sides[truth[case]].append(
            float("-inf") if any(each["failed_critical"] for each in said[case]) else scores[case]
        )
    cuts, limit = errors_by_cut(*sides.values()), request.max_fpr or current(workspace, PromotionPolicy).max_fpr
    failures, successes = (max(len(each), 1) for each in sides.values())
    points = {
        cut: CutPoint(cut=sign * cut, fpr=passes / failures, fnr=fails / successes) for cut, passes, fails in cuts
    }
    best = loosest_cut(cuts, len(sides["fail"]), limit)

    fresh = said.keys() - working_half(said) - homework_among(said.keys(), judge)
    held_out = {case: said[case] for case in sorted(fresh)}
    rule: dict[str, Any] = {"cut": best and sign * best.cut, "criterion": criterion} | (
        {"up_to": True} if up_to else {}
    )
    recut = best and {case: [under_cut(each, **rule) for each in own] for case, own in held_out.items()}
    result = CutResult(
        parent=source.name,
        criterion=criterion,
        max_fpr=limit,
        auroc=found.value,
        intervals={"auroc": found[1:]},
        always_fail=sum(truth[case] == "fail" for case in scores) / len(scores),
        curve=list(points.values())[:: len(points) // CURVE_POINTS + 1],
        chosen=points[best.cut] if best else None,
        cut=rule["cut"],
        up_to=up_to,
        score=criterion or ("score" if is_bare else "probability"),
        held_out=_rates(recut, truth) if recut is not None else None,
        held_out_before=_rates(held_out, truth),
    )
    if request.name and best:
        saved = _save(actor, judge, request.name, rule, working, result.rule)
        result.judge = saved.name
        # Without a pass mark the judge gives no verdict, so there is nothing for its cut to beat.
        gave_none = not any(each["verdict"] for own in said.values() for each in own)
        authority = Authority(workspace)
        if gave_none and judge == authority.incumbent(judge) and may_go_live(authority, saved):
            make_first_judge(actor=actor, judge=saved)
    return result


def _judgments(judge: Judge, truth: dict[int, str]) -> Said:
    counted = [vote.id for votes in heard_votes(judge, truth).values() for vote in votes]
    fields = ("case_id", "verdict", "failure", "scores_a", "score", "confidence", "failed_critical", "repeat")
    said = defaultdict(list)
    for judgment in Judgment.objects.filter(any_of("id", counted)).values(*fields):
        said[judgment["case_id"]].append(judgment)
    return dict(said)


def _low_is_good(judge: Judge, said: Said, truth: dict[int, str]) -> bool:
    """Of a bare score, such as toxicity. Without a pass mark to say so, its verdicts or the working half must."""
    if judge.pass_mark:
        return judge.pass_mark.passes_up_to is not None
    bare = {case: score for case in working_half(said) if (score := said[case][0]["score"]) is not None}
    scored = [(score, truth[case]) for case, score in bare.items()]
    shown = sent_by(judge).direction or shown_by_people(judge.name, scored)
    if bare and shown is None:
        raise Refused(
            f"These labels don't clearly show whether high or low scores are good for {judge}. Give it a rough pass"
            " mark under “Assign to criteria”, or label more cases."
        )
    return bool(shown and not shown.high_passes)


def _scores(judge: Judge, said: Said, asked: str, sign: int) -> tuple[str, dict[int, float]]:
    """The criterion, and each case's lowest score over the repeats, since all of them must pass."""
    keys = list(judge.whole_table.by_key)
    if asked and asked not in keys:
        raise Refused(f"{asked} is not a criterion (the table has {', '.join(keys)}).", field="criterion")
    given: dict[str, dict[int, float]] = defaultdict(dict)
    for criterion, (case, own) in product(("", *keys), said.items()):
        if len(scores := [x for each in own if (x := score_of(each, criterion)) is not None]) == len(own):
            given[criterion][case] = min(sign * score for score in scores)
    if asked not in given and (asked or len(given) != 1):
        scored = ", ".join(filter(None, given))
        hint = f"Name a criterion that it scores: {scored}." if scored else "If it has not judged them, calibrate it."
        raise Refused(f"{judge.name} gives no {asked or 'confidence'} on these cases. {hint}", field="criterion")
    criterion = asked if asked in given else next(iter(given))
    return criterion, given[criterion]


def _rates(said: Said, truth: dict[int, str]) -> HeldOutRates:
    seen = [
        Observation(case, truth[case], tuple(JudgeAnswer(each["verdict"], repeat=each["repeat"]) for each in own))
        for case, own in said.items()
    ]
    return HeldOutRates(**plain(score(seen, pairwise=False)), gold_set_size=len(seen))


def _save(actor: Actor, judge: Judge, name: str, rule: dict[str, Any], working: set[int], in_words: str) -> Judge:
    source = judge.speaker
    identity: dict[str, Any] = {field: getattr(source, field) for field in INHERITED}
    identity["criteria"] = judge.state.criteria or judge.criteria
    return register_judge(
        actor=actor,
        workspace=source.workspace,
        name=name,
        kind="cut",
        parts=[source.pk],
        parent=source,
        assigned={"criterion": judge.criterion},
        shaped_by=working,
        settings=rule,
        prompt=f"A cut on {source.name}: for an answer to pass, {in_words}.",
        **identity,
    )
