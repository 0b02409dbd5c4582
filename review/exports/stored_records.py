"""Stored cases, turned back into records a batch at a time. Every text passes through its case's release."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import compress
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.composed import composed_once
from judgegov.base.db import any_of
from review.cases.models import Attestation, Case, Purpose
from review.cases.records import WORDS
from review.judges.models import Judge, Judgment, JudgmentText
from review.labels.imported import rounds_of
from review.labels.models import Rating, RatingText, Review
from review.labels.rules import told_of_order
from review.privacy.release import Release
from review.routing.models import Routing

Record = dict[str, Any]
Releases = Mapping[int, Release]

# An import works these two out again from the verdict and the scores.
_DERIVED_FAILURES = ("", "no_verdict", *Judgment.UNREAD)
_RATING_FIELDS = (
    *("id", "amends_id", "review_id", "round", "rater_name", "verdict", "failed_a", "failed_b"),
    *("is_adjudication", "seconds", "created_at", "scores_a", "scores_b", "criteria", "seat__swapped"),
)


def filled(**fields: Any) -> Record:
    return {name: value for name, value in fields.items() if value}


@composed_once
def _case_rows(case_ids: Iterable[int]) -> QuerySet[Any]:
    labels = ("external_id", "model_a", "model_b", "domain", "release", "impact", "hard_types")
    rights = (f"{purpose}_right" for purpose in Purpose.values)
    found = Case.objects.filter(any_of("id", case_ids)).order_by("id")
    return found.values_list("id", *labels, "created_at", "retain_until", "failed_at_source", "checked_by", *rights)


def cases(workspace: Workspace, releases: Releases) -> dict[int, Record]:
    purposes, rows = Purpose.values, _case_rows(releases)
    given = {row[12:] for row in rows}
    attestations = Attestation.objects.filter(any_of("id", {pk for rights in given for pk in rights if pk}))
    ends = dict(attestations.exclude(expires_at__lte=timezone.now()).values_list("pk", "expires_at"))
    in_force = {rights: _rights(dict(zip(purposes, rights, strict=True)), ends) for rights in given}
    records, pairwise = {}, workspace.is_pairwise
    model = "model_a" if pairwise else "model"
    fields = (model, "model_b", "domain", "release", "impact", "hard_types", "created_at", "retain_until", "metadata")
    for row in rows:
        pk, external_id, model_a, model_b, domain, version, impact, hard_types, created_at, retain_until = row[:10]
        release, name = releases[pk], external_id
        if release.redactions:
            name, model_a, model_b, domain, version, hard_types = release.redact([*row[1:6], hard_types])
        record = {"id": name if name == external_id else f"{name}-{pk}", **release.content.as_record()}
        values = (
            model_a,
            model_b,
            domain,
            version,
            impact,
            hard_types,
            created_at,
            retain_until,
            release.text["metadata"],
        )
        record.update(compress(zip(fields, values, strict=True), values))
        records[pk] = record | filled(failed_at_source=row[10], checked_by=row[11]) | in_force[row[12:]]
    return records


def _rights(attested: Mapping[str, int | None], ends: Mapping[Any, datetime | None]) -> Record:
    held = {purpose: ends[pk] for purpose, pk in attested.items() if pk in ends}
    until = {purpose: end.isoformat() for purpose, end in held.items() if end}
    return {"rights": list(held), **filled(rights_until=until)}


@composed_once
def _judgment_rows(case_ids: Iterable[int]) -> QuerySet[Any]:
    found = Judgment.objects.filter(any_of("case_id", case_ids), run=None).order_by("id")
    said = ("served_model", "order", "repeat", "verdict", "failure", "confidence", "score", "category", "said_fail")
    return found.values_list("id", "case_id", "judge_id", *said, "scores_a", "scores_b", "criteria")


def judgments(workspace: Workspace, releases: Releases) -> dict[int, list[Record]]:
    names = dict(Judge.objects.filter(workspace=workspace).values_list("pk", "name"))
    texts, rows = _texts(JudgmentText, "judgment_id", releases, *WORDS, "error"), _judgment_rows(releases)
    found, pairwise = defaultdict(list), workspace.is_pairwise
    for pk, case_id, judge_id, model, order, repeat, verdict, failure, confidence, *rest in rows:
        score, category, said_fail, *scored = rest
        verdict = verdict or ("fail" if said_fail and failure in Judgment.UNREAD else None)
        judgment = {"judge": names.get(judge_id) or Judge.objects.get(pk=judge_id).name, "verdict": verdict}
        if model:
            judgment["model"] = model
        if pairwise:
            judgment["order"] = order
        if repeat:
            judgment["repeat"] = repeat
        if category or score is not None:
            judgment["score"] = category or score
        if confidence is not None:
            judgment["confidence"] = confidence
        if failure not in _DERIVED_FAILURES:
            judgment["error"] = failure
        if any(scored):
            judgment |= _scores(*scored, pairwise=pairwise)
        found[case_id].append(judgment | texts[pk] if pk in texts else judgment)
    return found


def labels(workspace: Workspace, releases: Releases) -> dict[int, list[Record]]:
    """Standing ratings of the reviews that have all of theirs. Imported again, half a review would decide its case."""
    reviews = Review.objects.fully_rated().filter(any_of("case_id", releases))
    about = {pk: (case_id, kind) for pk, case_id, kind in reviews.values_list("id", "case_id", "kind")}
    if not about:
        return {}
    texts = _texts(RatingText, "rating_id", releases, *WORDS)
    by_review: dict[int, list[Any]] = defaultdict(list)
    for rating in Rating.objects.filter(any_of("review_id", about)).order_by("id").values(*_RATING_FIELDS):
        by_review[rating["review_id"]].append(rating)
    by_case: dict[int, list[list[Any]]] = defaultdict(list)
    # The review whose label stands comes last: one made here outranks imported labels.
    for review_id in sorted(by_review, key=lambda pk: (about[pk][1] != Review.Kind.IMPORTED, pk)):
        by_case[about[review_id][0]] += _in_rounds(by_review[review_id])
    found = defaultdict(list)
    for case_id, rounds in by_case.items():
        for number, rating in ((number, each) for number, ratings in enumerate(rounds, 1) for each in ratings):
            label = {"rater": releases[case_id].redact(rating["rater_name"]), "verdict": rating["verdict"]}
            label |= _scores(rating["scores_a"], rating["scores_b"], rating["criteria"], pairwise=workspace.is_pairwise)
            label |= filled(**{name: rating[name] for name in ("failed_a", "failed_b", "is_adjudication")})
            review = {
                "kind": about[rating["review_id"]][1],
                "seconds": rating["seconds"],
                "rated_at": rating["created_at"],
            }
            review |= {"round": number} if len(rounds) > 1 else {}
            label |= texts.get(rating["id"], {})
            if rating["seat__swapped"] and "reason" in label:
                label["reason"] = told_of_order(label["reason"])
            found[case_id].append(label | {"review": review})
    return found


def _in_rounds(ratings: list[Any]) -> list[list[Any]]:
    """A review's ratings by round, without those that were amended within their round."""
    rounds = defaultdict(list)
    for number, rating in zip(rounds_of(each["round"] for each in ratings), ratings, strict=True):
        rounds[number].append(rating)
    amended = {number: {each["amends_id"] for each in listed} for number, listed in rounds.items()}
    return [[each for each in rounds[number] if each["id"] not in amended[number]] for number in sorted(rounds)]


@composed_once
def _routing_rows(case_ids: Iterable[int]) -> QuerySet[Any]:
    decision = ("decision__outcome", "decision__resolution", "decision__created_at")
    return Routing.objects.filter(any_of("case_id", case_ids)).values_list("case_id", "reasons", *decision)


def decisions(case_ids: Releases) -> Iterator[tuple[int, Record]]:
    routed = {row[0]: row[1:] for row in _routing_rows(case_ids)}
    for case_id in case_ids:
        reasons, outcome, resolution, decided_at = routed.get(case_id, ([], None, None, None))
        yield (
            case_id,
            {
                "status": "decided" if outcome else "pending",
                "outcome": outcome,
                "decided_by": outcome and ("people" if resolution else "judge"),
                "decided_at": decided_at,
                "reasons": reasons,
            },
        )


def cleared(release: Release, *, evidence: Any = (), **texts: Any) -> Record:
    quotes = [quote | {"quote": release.redact(quote["quote"])} for quote in evidence]
    return filled(**{name: release.redact(text) for name, text in texts.items()}, evidence=quotes)


def _texts(model: Any, key: str, releases: Releases, *fields: str) -> dict[int, Record]:
    rows = model.stored.filter(any_of("case_id", releases)).values(key, "case_id", *fields)
    texts = {}
    for row in rows:
        pk, release = row.pop(key), releases[row.pop("case_id")]
        texts[pk] = cleared(release, **row)
    return texts


def _scores(scores_a: Any, scores_b: Any, criteria: list[str], *, pairwise: bool) -> Record:
    if pairwise:
        return filled(scores_a=scores_a, scores_b=scores_b, criteria=criteria)
    return filled(scores=scores_a, criteria=criteria)
