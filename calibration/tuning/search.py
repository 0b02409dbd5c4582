"""GEPA's search for better instructions, with every call made through the judge's own endpoint and limits."""

import json
import re
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from calibration.gold.queries import expert_reasons, labelled_for
from calibration.tuning.models import Improvement, ProposedPrompt, TrialVerdict
from judgegov.base.audit.digests import digest_of
from judgegov.base.db import any_of
from judgegov.base.jobs.models import Job
from judgegov.base.jobs.tasks import Pause
from review.calls.asking import CallOutcome
from review.calls.batches import slots_for
from review.calls.definitions import MAX_PROMPT_CHARACTERS
from review.calls.failures import BAD_REPLY, TRANSIENT, NoVerdict
from review.calls.materials import asker_for, materials_for
from review.calls.models import Call, Limits
from review.calls.prompts import DEFAULT_INSTRUCTIONS, FENCE_RULE, PromptMaterial, blinder_for, fenced_case
from review.calls.queries import limits_of, spending_today
from review.calls.runner import retry_delay
from review.cases.models import Purpose
from review.cases.queries import lock_cases
from review.judges.models import Judge, LearnedPrompt
from review.privacy.release import Release, release

MINIBATCH = 6
MISSES_SHOWN = 3
MOST_VALIDATION = 60
MOST_ROUNDS = 300
WRITER_TOKENS = 2000
WRITER_RULE = (
    "You improve the instructions of a model that grades answers. You get its present instructions, and cases on which"
    " its verdict differed from that of people, with both sides' reasons. Work out what the people attend to that the"
    " instructions miss, and write instructions that would get such cases right without spoiling others. Keep what"
    " works. State general rules; add up to three short examples only where a rule is not enough. The criteria and the"
    f" form of the reply are added later, so leave them out.\n\n{FENCE_RULE}\n\n"
    "Reply with the whole new instructions between two lines of ``` and nothing else."
)
_CODE_BLOCK = re.compile(r"```\w*\n(.*)```", re.DOTALL)


def cleared(judges: Sequence[Judge], case_ids: Sequence[int]) -> dict[int, Release]:
    """The cases that may train a judge now, and go to these judges' endpoints."""
    workspace = judges[0].workspace
    allowed = {case: own for case, own in release(workspace, case_ids, Purpose.TRAINING).items() if own.allowed}
    if any(judge.external for judge in judges):
        return {
            case: allowed[case] for case, own in release(workspace, allowed, Purpose.EXTERNAL).items() if own.allowed
        }
    return allowed


def validation_size(cases: int) -> int:
    return min(MOST_VALIDATION, cases)


def round_cost(cases: int, orders: int) -> int:
    """The most calls that one round makes: a minibatch before and after, the writer, and the validation cases."""
    return (2 * MINIBATCH + validation_size(cases)) * orders + 1


class Search:
    """GEPA's adapter. `checkpoint` is called before any call is made, and may raise `Pause`."""

    def __init__(self, improvement: Improvement, checkpoint: Callable[[], None]) -> None:
        self.improvement, self.checkpoint, self.judge = improvement, checkpoint, improvement.parent
        self.gold = labelled_for(
            self.judge, improvement.gold_version.cases.filter(any_of("case_id", improvement.case_ids))
        )
        self.orders = [order for _, order, _ in slots_for(self.judge, [0], repeats=1)]
        self.seed = self.judge.instructions or DEFAULT_INSTRUCTIONS[self.judge.workspace.kind]
        self.prompts: dict[str, LearnedPrompt | None] = {self.seed: self.judge.learned}
        stored = TrialVerdict.objects.filter(improvement=improvement)
        self.verdicts = {(row.key, row.case_id): row for row in stored}
        # Counted as they are used and not as they are made, so that a resumed search stops where the first would have.
        self.used: set[object] = set()
        # Passes and fails weigh the same in all, or always giving the commoner verdict would look like progress.
        kinds = Counter(row.verdict for row in self.gold.values())
        balanced = not self.judge.workspace.is_pairwise
        self.worth = {kind: min(kinds.values()) / count if balanced else 1.0 for kind, count in kinds.items()}

    def best(self) -> LearnedPrompt | None:
        """None if nothing did better on the working cases than what the judge has."""
        import gepa

        cases = self.improvement.case_ids
        validation, others = cases[: validation_size(len(cases))], cases[validation_size(len(cases)) :]
        reserve = round_cost(len(cases), len(self.orders))
        result: Any = gepa.optimize(
            seed_candidate={"instructions": self.seed},
            trainset=others if len(others) >= MOST_VALIDATION else cases,
            valset=validation,
            adapter=cast("Any", self),
            reflection_minibatch_size=MINIBATCH,
            stop_callbacks=lambda state: (
                len(self.used) + reserve > self.improvement.search_calls or state.i >= MOST_ROUNDS
            ),
            logger=SimpleNamespace(log=lambda message: None),  # Its log quotes the instructions.
            seed=0,
        )
        found = result.best_candidate["instructions"]
        return None if found == self.seed else self.prompts[found]

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        from gepa import EvaluationBatch

        instructions = candidate["instructions"]
        keys = {order: f"{digest_of(instructions)[:32]}:{order}" for order in self.orders}
        self.used.update((key, case) for key in keys.values() for case in batch)
        slots = [
            (case, order) for case in dict.fromkeys(batch) for order in keys if (keys[order], case) not in self.verdicts
        ]
        while slots:
            room = self._room(self.judge)
            self._judge(instructions, keys, [Call(case_id=case, order=order) for case, order in slots[:room]])
            slots = slots[room:]
        said = [[self.verdicts[key, case] for key in keys.values()] for case in batch]
        misses = [[row for row in rows if row.verdict != self.gold[row.case_id].verdict] for rows in said]
        scores = [0.0 if own else self.worth[self.gold[case].verdict] for case, own in zip(batch, misses, strict=True)]
        return EvaluationBatch(outputs=batch, scores=scores, trajectories=misses if capture_traces else None)

    def make_reflective_dataset(self, candidate: Any, eval_batch: Any, components_to_update: Any) -> Any:
        return {"instructions": [{"miss": own[0]} for own in eval_batch.trajectories if own][:MISSES_SHOWN]}

    def propose_new_texts(
        self, candidate: dict[str, str], reflective_dataset: Mapping[str, Sequence[Any]], components_to_update: Any
    ) -> dict[str, str]:
        present, misses = candidate["instructions"], [each["miss"] for each in reflective_dataset["instructions"]]
        if not misses:
            return candidate
        key = digest_of([present, [miss.case_id for miss in misses]])
        self.used.add(key)
        proposal = self.improvement.proposals.filter(key=key).first() or self._write(key, present, misses)
        if proposal.prompt is None or not proposal.prompt.text:
            return candidate
        self.prompts.setdefault(proposal.prompt.text, proposal.prompt)
        return {"instructions": proposal.prompt.text}

    def _judge(self, instructions: str, keys: Mapping[str, str], calls: list[Call]) -> None:
        limits, materials = limits_of(self.judge), self._materials(calls)
        askers = [replace(asker_for(self.judge, limits, call), instructions=instructions) for call in calls]
        self._count(len(calls))
        with ThreadPoolExecutor(len(calls)) as pool:
            asked = []
            for call, asker in zip(calls, askers, strict=True):
                asked.append(pool.submit(_insist, partial(asker.judge, materials[call.case_id], call.order), limits))
                time.sleep(60 / limits.calls_per_minute if limits.calls_per_minute else 0)
        outcomes = [each.result() for each in asked]
        self._count(-sum(map(_is_outage, outcomes)))
        with transaction.atomic():
            self._hold([call.case_id for call in calls])
            for call, outcome in zip(calls, outcomes, strict=True):
                if self._account(self.judge, limits, call, outcome):
                    opinion, key = outcome.opinion, keys[call.order]
                    self.verdicts[key, call.case_id] = TrialVerdict.stored.create(
                        improvement=self.improvement,
                        case_id=call.case_id,
                        key=key,
                        verdict=(opinion and opinion.verdict) or "",
                        said=opinion.reason if opinion else "Its reply could not be read.",
                    )
        _stop_at_outage(self.judge, outcomes)

    def _write(self, key: str, present: str, misses: Sequence[TrialVerdict]) -> ProposedPrompt:
        writer, calls = self.improvement.writer, [Call(case_id=miss.case_id) for miss in misses]
        self._room(writer)
        limits, materials = limits_of(writer), self._materials(calls)
        asker = asker_for(writer, limits, calls[0])
        releases = self._cleared(list(materials))
        reasons = expert_reasons((self.gold[case] for case in materials), self.judge.criterion)
        parts = [f"# Present instructions\n\n{present}"]
        for number, miss in enumerate(misses, 1):
            case, material = miss.case_id, materials[miss.case_id]
            words = {
                "grader": {"verdict": miss.verdict or None, "reason": releases[case].redact(miss.said)},
                "people": {"verdict": self.gold[case].verdict, **releases[case].redact(reasons.get(case, {}))},
            }
            shown = fenced_case(material, "ab", blinder_for(material, asker.settings))
            parts.append(f"# Case {number}\n\n{shown}\n\n{json.dumps(words, ensure_ascii=False)}")
        self._count(1)
        outcome = _insist(partial(asker.write, WRITER_RULE, "\n\n".join(parts), WRITER_TOKENS), limits)
        self._count(-_is_outage(outcome))
        _stop_at_outage(writer, [outcome])
        earlier = self.prompts[present]
        held = sorted({*materials, *(earlier.case_ids if earlier else ())})
        with transaction.atomic():
            self._hold(held)
            self._account(writer, limits, calls[0], outcome)
            Improvement.objects.filter(pk=self.improvement.pk).update(tried=F("tried") + 1)
            text = (block[1] if (block := _CODE_BLOCK.search(outcome.written)) else outcome.written).strip()
            prompt = None
            if 0 < len(text) <= MAX_PROMPT_CHARACTERS:
                prompt = LearnedPrompt.objects.create(workspace=writer.workspace, text=text, case_ids=held)
            return ProposedPrompt.objects.create(improvement=self.improvement, key=key, prompt=prompt)

    def _room(self, judge: Judge) -> int:
        """How many calls may leave now. With none, the search stops."""
        self.checkpoint()
        limits = limits_of(judge)
        if not (affordable := spending_today(judge).calls_left(limits)):
            raise Pause(f"{judge.name} has reached its daily spend limit.")
        if (left := self.improvement.search_calls - Job.objects.get(pk=self.improvement.job_id).done) <= 0:
            raise Pause("It has used its budget of calls. Cancel it, and start anew.")
        return min(limits.concurrency, affordable, left)

    def _count(self, calls: int) -> None:
        """Calls count before they leave, so that a crash loses none. Those that got no answer are given back."""
        Job.objects.filter(pk=self.improvement.job_id).update(done=F("done") + calls)

    def _cleared(self, case_ids: Sequence[int]) -> dict[int, Release]:
        allowed = cleared([self.judge, self.improvement.writer], case_ids)
        if allowed.keys() < set(case_ids):
            raise Pause("One of its cases was erased, lost a right or holds personal data. Cancel it, and start anew.")
        return allowed

    def _materials(self, calls: Sequence[Call]) -> dict[int, PromptMaterial]:
        """Redacted even for a judge on this machine, since what is learned from them is kept."""
        allowed, found = self._cleared([call.case_id for call in calls]), {}
        for call, material in zip(calls, materials_for(self.judge, calls), strict=True):
            if isinstance(material, NoVerdict):
                raise Pause(material.detail)
            found[call.case_id] = replace(material, content=allowed[call.case_id].content)
        return found

    def _hold(self, case_ids: Sequence[int]) -> None:
        """So that nothing about a case is stored after its erasure."""
        lock_cases(case_ids)
        self._cleared(case_ids)

    def _account(self, judge: Judge, limits: Limits, call: Call, outcome: CallOutcome) -> bool:
        """Whether the model had its say. The call's row counts towards the judge's daily spend."""
        if _is_outage(outcome):
            return False
        tokens = {name: getattr(outcome.completion, name) for name in ("input_tokens", "output_tokens")}
        cost, done = limits.cost(*tokens.values()), {"state": Call.State.DONE, "finished_at": timezone.now()}
        Call.objects.create(
            judge=judge,
            case_id=call.case_id,
            order=call.order,
            kind=Call.Kind.PROBE,
            priority=0,
            cost=cost,
            **tokens,
            **done,
        )
        Improvement.objects.filter(pk=self.improvement.pk).update(cost=F("cost") + cost)
        return True


def _insist(ask: Callable[[], CallOutcome], limits: Limits) -> CallOutcome:
    for attempt in range(1, limits.attempts):
        outcome = ask()
        if not (outcome.failure and outcome.failure.cause in TRANSIENT):
            return outcome
        time.sleep(min(retry_delay(outcome.failure, attempt).total_seconds(), 60))
    return ask()


def _is_outage(outcome: CallOutcome) -> bool:
    return outcome.failure is not None and outcome.failure.cause not in BAD_REPLY


def _stop_at_outage(judge: Judge, outcomes: Sequence[CallOutcome]) -> None:
    """An outage is not evidence about any instructions."""
    for outcome in outcomes:
        if outcome.failure and _is_outage(outcome):
            raise Pause(f"Calls to {judge.name} fail. {outcome.failure.detail}")
