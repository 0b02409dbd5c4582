"""Who answers for what."""

from pydantic import BaseModel, Field

from review.judges.marks import PassMark
from review.judges.models import Judge, JudgeState, Judgment


class JudgeRole(BaseModel):
    id: int
    judge: str
    criterion: str = Field(description="Empty: the whole case.")
    mode: str = Field(description="`member` in the live team, `live` as the judge of the whole case.")
    pass_mark: PassMark
    unread: int = Field(description="Its judgments that give no verdict until it has a criterion or a pass mark.")

    def in_words(self, asked_for: str) -> str:
        text = f"{self.judge} answers for {self.criterion or 'the whole case'}"
        text += f" ({self.pass_mark})." if self.pass_mark else "."
        if self.judge != asked_for:
            text += f" It is a new judge, since the verdicts that {asked_for} has given stay as they are."
        if self.mode == JudgeState.Mode.SHADOW:
            text += " It is in shadow: calibrate it, and switch to it if it is better."
        if self.unread:
            text += f" {self.unread:,} of its judgments still give no verdict; say which scores pass."
        return text


def role_of(judge: Judge) -> JudgeRole:
    return JudgeRole(
        id=judge.pk,
        judge=judge.name,
        criterion=judge.criterion,
        mode=judge.state.mode,
        pass_mark=judge.pass_mark,
        unread=Judgment.objects.filter(judge=judge, failure__in=Judgment.UNREAD).count(),
    )
