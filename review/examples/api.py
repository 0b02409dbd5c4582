from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework.request import Request
from rest_framework.response import Response

from judgegov.base.api.parsing import parse
from review.cases.queries import find_case
from review.criteria.api import CriteriaTableVersion, CriteriaView
from review.examples.actions import ExampleFromCase, add_case_example


class NewCaseExample(ExampleFromCase):
    case: str = Field(description="The id of a case that people have resolved and that has the gold right.")


class Examples(CriteriaView):
    @extend_schema(summary="Add a case as a borderline example", request=NewCaseExample, responses=CriteriaTableVersion)
    def post(self, request: Request) -> Response:
        body = parse(request, NewCaseExample)
        return self.answer(add_case_example(actor=self.actor, case=find_case(self.workspace, body.case), example=body))
