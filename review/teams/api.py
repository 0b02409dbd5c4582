from pydantic import BaseModel, Field

from judgegov.base.api.views import WorkspaceView
from review.authority.state import Authority
from review.criteria.table import Criterion
from review.teams.actions import Assignment, assign
from review.teams.queries import JudgeRole, role_of
from review.teams.sent import Sent, assignable, sent_by


class RoleAndScores(JudgeRole):
    sends: Sent


class TeamState(BaseModel):
    team: str | None = Field(description="The name of the live team, which is a judge like any other.")
    members: dict[str, str] = Field(description="Its judge for each criterion.")
    judges: list[RoleAndScores] = Field(description="Every judge that can be assigned.")


class JudgeAssignment(Assignment):
    pass  # In the API, `Assignment` is a rater's.


class TeamAssignments(BaseModel):
    assignments: list[JudgeAssignment] = Field(min_length=1, max_length=200)
    new_criteria: list[Criterion] = Field([], max_length=100, description="They are published first.")


class Assigned(BaseModel):
    judges: list[JudgeRole] = Field(description="In the order asked. A new one, if verdicts would change.")


class Team(WorkspaceView):
    def get(self) -> TeamState:
        """Which criterion each judge answers for, and what it sends."""
        authority = Authority(self.workspace)
        return TeamState(
            team=authority.live.name if authority.live and authority.members else None,
            members={key: each.name for key, each in authority.members.items()},
            judges=[RoleAndScores(**dict(role_of(each)), sends=sent_by(each)) for each in assignable(self.workspace)],
        )

    def post(self, body: TeamAssignments) -> Assigned:
        """Say which criterion judges answer for, and which of their scores pass. It counts for what has come."""
        judges = assign(actor=self.actor, workspace=self.workspace, **dict(body))
        return Assigned(judges=list(map(role_of, judges)))
