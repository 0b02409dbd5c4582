from django.urls import URLPattern
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request as ApiRequest
from rest_framework.response import Response

from judgegov.base.access.roles import Ability
from judgegov.base.api.parsing import parse
from judgegov.base.api.views import WorkspaceView, endpoint
from judgegov.base.policies.actions import revise
from judgegov.base.policies.models import PolicyVersion
from judgegov.base.policies.queries import current
from judgegov.base.policies.schema import Policy


class PolicyVersionSerializer(serializers.ModelSerializer[PolicyVersion]):
    created_by = serializers.CharField(allow_null=True)

    class Meta:
        model = PolicyVersion
        fields = ["area", "version", "values", "created_by", "created_at"]


class PolicyVersions(WorkspaceView):
    serializer_class = PolicyVersionSerializer
    queryset = PolicyVersion.objects.select_related("created_by")
    filterset_fields = ["area"]

    @extend_schema(responses=PolicyVersionSerializer(many=True), operation_id="policy_versions")
    def get(self, request: ApiRequest) -> Response:
        """Every version of every policy, newest first."""
        return self.page_of(self.filter_queryset(self.get_queryset().filter(workspace=self.workspace)))


def policy_endpoint(kind: type[Policy]) -> URLPattern:
    """The route that reads an area of policy and, unless it has a page of its own, changes it."""

    class PolicyView(WorkspaceView):
        @extend_schema(responses=kind)
        def get(self, request: ApiRequest) -> Response:
            """The policy in force."""
            return Response(current(self.workspace, kind).model_dump(mode="json"))

    class EditablePolicyView(PolicyView):
        @extend_schema(request=kind, responses=kind)
        def patch(self, request: ApiRequest) -> Response:
            """Put a new version in force. Settings that are left out stay as they are."""
            changed = parse(request, kind, over=current(self.workspace, kind))
            revise(actor=self.actor, workspace=self.workspace, policy=changed)
            return self.get(request)

    route, name = f"policies/{kind.area}/", f"policy-{kind.area}"
    if kind.own_page:
        return endpoint(route, PolicyView, name=name, get=Ability.READ)
    return endpoint(route, EditablePolicyView, name=name, get=Ability.READ, patch=Ability(kind.edited_by))
