"""Which judge each evaluator in another tool's file is."""

from collections import defaultdict
from collections.abc import Collection

from review.cases.records import MAX_NAME_LENGTH
from review.imports.formats.statements import Statement


class Evaluators:
    """Each is a judge of its own name, although one grader, such as a model, may stand behind several."""

    def __init__(self, named: str, known_judges: Collection[str]) -> None:
        self.named, self.known = named, known_judges
        self.graders_of: dict[str, set[str | None]] = defaultdict(set)
        self.graded_by: dict[str | None, set[str]] = defaultdict(set)
        self.names: set[str] = set()

    def learn(self, said: Statement) -> None:
        if said.by != "code":
            self.names.add(said.evaluator)
        if said.by == "judge" and said.evaluator and said.author:
            self.graders_of[said.evaluator].add(said.author)
            self.graded_by[said.author].add(said.evaluator)

    def judge_of(self, said: Statement, *, is_bare: bool) -> str | None:
        """Verdicts can be merged into one, as the importer's name for them all asks. Bare scores can't."""
        if said.by == "code":
            return said.author
        if self.named and not (is_bare and said.evaluator and self.names - {said.evaluator}):
            return self.named
        grader, name = said.author, said.evaluator
        if not (grader and name) or grader == name:
            return grader or name or None
        own = name if self.graders_of[name] <= {grader} else f"{name} ({grader})"[:MAX_NAME_LENGTH]
        if grader in self.known:
            goes_by_grader = self.graded_by[grader] == {name} or not is_bare
        else:  # With only one evaluator, the models are what tells the judges apart.
            goes_by_grader = self.graders_of.keys() == {name} and self.graded_by[grader] == {name}
        return grader if goes_by_grader and own not in self.known else own
