from pydantic import Field

from review.cases.queries import find_case
from review.criteria.api import CriteriaTableVersion, CriteriaView
from review.examples.actions import ExampleFromCase, add_case_example


class NewCaseExample(ExampleFromCase):
    case: str = Field(description="The id of a case that people have resolved and that has the gold right.")


class Examples(CriteriaView):
    def post(self, body: NewCaseExample) -> CriteriaTableVersion:
        """Add a case as a borderline example."""
        return self.answer(add_case_example(actor=self.actor, case=find_case(self.workspace, body.case), example=body))
