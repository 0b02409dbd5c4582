"""People's verdict on each criterion. A criterion's judge is measured against this, never against the case's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median_low
from typing import Any

from django.db.models import F

from judgegov.base.db import any_of
from review.criteria.models import CriteriaVersion
from review.criteria.table import Criterion
from review.labels.imported import last_round
from review.labels.models import Rating

Row = Mapping[str, Any]
_READ = ("id", "amends_id", "round", "rater_name", "is_adjudication", "scores_a", "failed_a")


class CriterionLabels:
    """Of some cases, given as their resolutions' ids by case."""

    def __init__(self, resolutions: Mapping[int, int]) -> None:
        behind = Rating.objects.filter(
            any_of("review__resolutions", resolutions.values()),
            created_at__lte=F("review__resolutions__created_at"),
            verdict__isnull=False,
        )
        self.ratings: dict[int, list[Any]] = defaultdict(list)
        version_of = {}
        for row in behind.order_by("id").values(*_READ, case=F("review__case"), version=F("review__criteria")):
            self.ratings[row["case"]].append(row)
            version_of[row["case"]] = row["version"]
        versions = CriteriaVersion.objects.in_bulk(set(version_of.values()))
        self.tables = {case: versions[version].table for case, version in version_of.items()}

    def on(self, criterion: Criterion) -> dict[int, str]:
        """By case, against the pass mark that the raters saw. Cases that say nothing of it are left out."""
        verdicts = {
            case: criterion_verdict(self.tables[case].by_key.get(criterion.key, criterion), last_round(ratings))
            for case, ratings in self.ratings.items()
        }
        return {case: verdict for case, verdict in verdicts.items() if verdict}

    def scores(self, case: int) -> dict[str, float]:
        """For each criterion with a verdict, the middle one of the scores that bear that verdict out."""
        if case not in self.ratings:
            return {}
        ratings, found = last_round(self.ratings[case]), {}
        for key, criterion in self.tables[case].by_key.items():
            verdict = criterion_verdict(criterion, ratings)
            given = [each["scores_a"][key] for each in ratings if key in (each["scores_a"] or {})]
            agreeing = [score for score in given if verdict == ("pass" if score >= criterion.pass_mark else "fail")]
            if agreeing:
                found[key] = median_low(agreeing)
        return found


def criterion_verdict(criterion: Criterion, ratings: Sequence[Row]) -> str | None:
    """The last adjudicator's word stands, or else the majority's. A tie is no label."""

    def said(rating: Row) -> str | None:
        if criterion.key in rating["failed_a"]:
            return "fail"
        score = (rating["scores_a"] or {}).get(criterion.key)
        return None if score is None else "pass" if score >= criterion.pass_mark else "fail"

    if rulings := [verdict for rating in ratings if rating["is_adjudication"] and (verdict := said(rating))]:
        return rulings[-1]
    # A rater's later word on this criterion amends their earlier one.
    votes = list({rating["rater_name"]: verdict for rating in ratings if (verdict := said(rating))}.values())
    lead = votes.count("pass") - votes.count("fail")
    return "pass" if lead > 0 else "fail" if lead < 0 else None
