"""What a judge learned from cases: it is never measured on them, and it forgets them when they are erased."""

from collections.abc import Collection, Iterable

from judgegov.base.access.models import Workspace
from judgegov.base.db import any_of
from review.cases.models import CaseText
from review.criteria.models import CaseExample
from review.criteria.queries import case_example_ids
from review.judges.models import Judge, LearnedPrompt


def homework_among(case_ids: Collection[int], *judges: Judge | None) -> set[int]:
    """Those that shaped one of these judges or its ancestors, as training or as an example, and their copies."""
    shaping: set[int] = set()
    for judge in filter(None, judges):
        shaping.update(judge.shaped_by)
        if examples := case_example_ids(judge.criteria.table):
            shaping.update(CaseExample.stored.filter(pk__in=examples).values_list("case_id", flat=True))
    if not shaping:
        return set()
    digests = dict(CaseText.stored.filter(any_of("case_id", {*shaping, *case_ids})).values_list("case_id", "digest"))
    seen = {digests[case_id] for case_id in shaping & digests.keys()}
    return {case_id for case_id in case_ids if case_id in shaping or digests.get(case_id) in seen}


def erase_instructions(workspace: Workspace, case_ids: Iterable[int]) -> list[Judge]:
    """Empty the instructions that may quote these cases. Returns the judges that had them."""
    holding = LearnedPrompt.objects.filter(workspace=workspace, case_ids__overlap=list(case_ids)).exclude(text="")
    # Locked first, so that a judge which a search is just making of them is found too.
    prompts = list(holding.order_by("id").select_for_update().values_list("id", flat=True))
    judges = learners_of(prompts)
    LearnedPrompt.objects.filter(pk__in=prompts).update(text="")
    return judges


def learners_of(prompt_ids: Collection[int]) -> list[Judge]:
    """The judges that have these instructions, and those whose every verdict may come from one of them."""
    learners = list(Judge.objects.filter(learned__in=prompt_ids).order_by("id"))
    wholes = Judge.objects.built_on([each.pk for each in learners])
    return learners + [each for each in wholes if not {each.speaker, *each.stages}.isdisjoint(learners)]
