"""The routing rule: facts and a policy in, every reason that holds out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from review.authority.state import Scope
from review.cases.slices import Traits
from review.judges.judgments import Vote, stable_verdict
from review.labels.reasons import EVEN_WHEN_WATCHING, Reason
from review.routing.policy import RoutingPolicy
from review.routing.risk import Risk


class Ballot(NamedTuple):
    """All that one judge said about one case."""

    votes: Sequence[Vote]
    lineage: str = ""
    repeats: int = 1
    pinned_model: str = ""
    sure_from: Mapping[str, float] | None = None

    @property
    def is_a_guess(self) -> bool:
        least = self.sure_from
        return bool(least and any((vote.confidence or 0) < least[vote.verdict] for vote in self.votes if vote.verdict))

    @property
    def from_another_model(self) -> bool:
        return not {vote.served_model for vote in self.votes} <= {"", self.pinned_model}

    def verdicts(self) -> tuple[set[str], set[str]]:
        """Those given with answer A first, and with answer B first."""
        by_order: tuple[set[str], set[str]] = set(), set()
        for vote in self.votes:
            if vote.verdict:
                by_order[vote.order == "ba"].add(vote.verdict)
        return by_order

    def is_lacking(self, repeats: int = 1) -> bool:
        if not self.votes or None in [vote.verdict for vote in self.votes]:
            return True
        needed = max(repeats, self.repeats)
        return needed > 1 and any(
            len({vote.repeat for vote in self.votes if vote.order == order}) < needed
            for order in {vote.order for vote in self.votes}
        )


@dataclass(slots=True)
class Facts:
    traits: Traits
    pairwise: bool
    has_context: bool
    ballot: Ballot
    panel: Sequence[Ballot] = ()
    has_media: bool = False
    lengths: tuple[int, int] = (0, 0)
    risk: Risk | None = None
    own_work: bool = False  # The judge's model has a generator's name, whether or not its lineage is known.
    is_partial: bool = False
    failed_at_source: bool = False
    received_at: datetime | None = None
    is_traffic: bool = True
    one_order_is_audited: bool = False
    own_rules: Sequence[str] = ()  # The names of those that it meets.
    is_untested: bool = False  # A rule that is gone kept such cases out of the certificates' audits.

    @property
    def has_one_order(self) -> bool:
        return self.pairwise and len({vote.order for vote in self.ballot.votes}) == 1


def reasons_for(facts: Facts, policy: RoutingPolicy, scope: Scope | None) -> list[str]:
    """Without a scope, authority is left out of the question."""
    traits, ballot, panel = facts.traits, facts.ballot, facts.panel
    verdict, (first, second) = stable_verdict(ballot.votes), ballot.verdicts()
    holds = {
        "reversal_disagreement": first and second and first != second,
        "unstable": len(first) > 1 or len(second) > 1,
        "judge_disagreement": panel
        and policy.judge_disagreement
        and verdict
        and any(vote.verdict not in (None, verdict) for other in panel for vote in other.votes),
        "low_critical_score": policy.low_critical_score and any(vote.failed_critical for vote in ballot.votes),
        "hard_type": policy.hard_type and set(traits.hard_types).difference(policy.exempt_hard_types),
        "insufficient_grounding": _lacks_grounding(facts, policy),
        "same_lineage": policy.same_lineage
        and (facts.own_work or ballot.lineage in traits.lineages)
        and not any(
            verdict and other.lineage not in ("", ballot.lineage) and stable_verdict(other.votes) == verdict
            for other in panel
        ),
        "high_risk": policy.risk_rule and verdict and (facts.risk is None or facts.risk.over_cut),
        "unsure": ballot.is_a_guess,
        "no_verdict": ballot.is_lacking(policy.min_repeats)
        or (panel and any(other.is_lacking() or other.from_another_model for other in panel)),
        "order_untested": policy.order_untested and _order_is_in_doubt(facts, scope),
        "unseen_media": policy.unseen_media and facts.has_media,
        "partial_trace": facts.is_partial,
        "failed_at_source": facts.failed_at_source and verdict == "pass",
        "own_rule": facts.own_rules,
        "no_authority": scope is not None
        and (ballot.from_another_model or not scope.covers(traits, certified_only=policy.require_certified)),
    }
    return [reason for reason in _REASONS if holds[reason]]


_REASONS = tuple(Reason.values)


def _order_is_in_doubt(facts: Facts, scope: Scope | None) -> bool:
    """Where one order is all that a judge ever gives, audits of such verdicts answer the doubt. No other grant does."""
    return facts.has_one_order and not (facts.one_order_is_audited and not (scope and scope.impacts))


def _lacks_grounding(facts: Facts, policy: RoutingPolicy) -> bool:
    given, least = [vote for vote in facts.ballot.votes if vote.verdict], policy.min_confidence
    found = [vote.evidence_found for vote in given]
    return (
        (policy.insufficient_grounding and False in found)
        or (policy.require_evidence and None in found)
        or (policy.require_context and not facts.has_context)
        or (least is not None and any((vote.confidence or 0) < least for vote in given))
    )


def is_watched(facts: Facts, reasons: Sequence[str], policy: RoutingPolicy) -> bool:
    """Whether a case stays undecided without going to people, unless it is drawn for the random sample."""
    return policy.watch_only and facts.is_traffic and not set(reasons).intersection(EVEN_WHEN_WATCHING)


def audit_probability(traits: Traits, policy: RoutingPolicy) -> float:
    if not policy.audit_rates:
        return policy.audit_rate
    matching = (each.rate for each in policy.audit_rates if traits.within({each.dimension: each.value}))
    return max([policy.audit_rate, *matching])
