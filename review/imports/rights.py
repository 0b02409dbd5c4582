"""The rights and retention that incoming cases get."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from judgegov.base.access.models import Workspace
from judgegov.base.access.roles import Actor
from judgegov.base.audit.actions import record
from judgegov.base.audit.digests import to_ranges
from judgegov.base.db import any_of
from judgegov.base.errors import Refused
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current_version
from review.cases.models import Attestation, Case, Purpose, has_right, readable
from review.cases.policy import DataPolicy
from review.cases.records import CaseRecord
from review.imports.options import ImportOptions

PURPOSES = tuple(Purpose.values)
NO_ENDS = (None,) * len(PURPOSES)


class IncomingRights:
    """A record's own rights come first, then the import's, then the workspace's. Published data has them all."""

    def __init__(self, actor: Actor, workspace: Workspace, options: ImportOptions) -> None:
        if options.rights_expire_at and options.rights_expire_at <= timezone.now():
            raise Refused("The last day of these rights has passed.")
        self.actor, self.workspace, self.options = actor, workspace, options
        self.policy, self.policy_version = current_version(workspace, DataPolicy)
        self.forget()

    def forget(self) -> None:
        """Drop the attestations made so far from memory, after a rollback may have undone them."""
        self._columns = lru_cache(maxsize=1024)(self._attest)

    def for_new_case(self, case: CaseRecord, created_at: datetime) -> dict[str, Any]:
        days = None if self.options.public else self.policy.retention_days
        stated = None if case.rights is None else tuple(sorted(case.rights))
        ends = tuple(map(case.end_of, PURPOSES)) if case.rights_until else NO_ENDS
        return {
            **(self._columns(None, NO_ENDS) if self.options.public else self._columns(stated, ends)),
            "retain_until": case.retain_until or (created_at + timedelta(days=days) if days else None),
            "retention_stated": case.retain_until is not None,
        }

    def extend_to_known(self, case_ids: Sequence[int], now: datetime) -> None:
        """Rights stated for an import reach the cases that it repeats, except those that were withdrawn."""
        if not case_ids:
            return
        cases = Case.objects.filter(any_of("id", case_ids), readable(now))
        for purpose in PURPOSES if self.options.public else self.options.rights:
            lacking = cases.exclude(has_right(purpose, now)).exclude(withdrawn_rights__contains=[purpose])
            self._extend(lacking, f"{purpose}_right_id", purposes=[purpose])
        if self.options.public:
            unpublished = cases.filter(published=None, withdrawn_rights=[])
            unpublished.filter(retention_stated=False).update(retain_until=None)
            self._extend(unpublished, "published_id", public=True)

    def _extend(self, cases: QuerySet[Case], column: str, **facts: Any) -> None:
        if ids := list(cases.values_list("id", flat=True)):
            Case.objects.filter(any_of("id", ids)).update(**{column: self._columns(None, NO_ENDS)[column]})
            record(self.actor, "rights.extended", self.workspace, case_ids=to_ranges(ids), **facts)

    def _attest(self, stated: tuple[str, ...] | None, ends: tuple[datetime | None, ...]) -> dict[str, int | None]:
        options, by = self.options, self.actor.user_id
        purposes: Sequence[str]
        if options.public:
            purposes, basis = PURPOSES, options.public
        elif stated is not None:
            purposes, basis = stated, options.basis or "Stated in the record"
        elif options.rights:
            purposes, basis = options.rights, options.basis or "Stated at import"
        else:
            purposes, basis = self.policy.default_rights, self.policy.default_basis
            if not purposes:
                return dict.fromkeys([*(f"{purpose}_right_id" for purpose in PURPOSES), "published_id"])
            versions = PolicyVersion.objects.filter(workspace=self.workspace, area=DataPolicy.area)
            by = versions.filter(version=self.policy_version).values_list("created_by", flat=True).first()
        by_end: dict[datetime | None, list[str]] = defaultdict(list)
        for purpose, end in zip(PURPOSES, ends, strict=True):
            if purpose in purposes:
                earliest = min(filter(None, (end, options.rights_expire_at)), default=None)
                by_end[None if options.public else earliest].append(purpose)
        columns: dict[str, int | None] = {f"{purpose}_right_id": None for purpose in PURPOSES}
        for end, ending in by_end.items():
            attestation_id = self._find_or_make(sorted(ending), basis, by, end)
            columns |= {f"{purpose}_right_id": attestation_id for purpose in ending}
        return {**columns, "published_id": columns["gold_right_id"] if options.public else None}

    def _find_or_make(self, purposes: list[str], basis: str, by: int | None, end: datetime | None) -> int:
        terms = {
            "workspace": self.workspace,
            "purposes": purposes,
            "basis": basis,
            "attested_by_id": by,
            "is_public": bool(self.options.public),
            "expires_at": end,
        }
        # A pipeline repeats the same statement with every request; one row stands for them all.
        if attestation := Attestation.objects.filter(**terms, withdrawn_at=None).first():
            return attestation.pk
        attestation = Attestation.objects.create(**terms)
        record(self.actor, "rights.attested", self.workspace, attestation, purposes=purposes, public=terms["is_public"])
        return attestation.pk
