from django.contrib.auth.models import AbstractUser
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Lower
from django.urls import reverse
from django.utils import timezone
from guardian.models import UserObjectPermissionBase


class Role(models.TextChoices):
    REVIEWER = "reviewer"
    ADJUDICATOR = "adjudicator"
    EVALUATION_OWNER = "evaluation_owner", "Evaluation owner"
    RISK_OWNER = "risk_owner", "Model-risk owner"
    ADMIN = "admin"
    AUDITOR = "auditor"
    PIPELINE = "pipeline"


class User(AbstractUser):
    """`is_superuser` marks a site admin, who creates workspaces and manages accounts but holds no role by it."""

    class Meta:
        constraints = [models.UniqueConstraint(Lower("username"), name="username_unique_in_any_case")]

    @property
    def is_program(self) -> bool:
        """Nobody signs in to it, and it is nothing but a pipeline."""
        signs_in = self.has_usable_password() or self.last_login or self.is_superuser
        return not (signs_in or self.membership_set.exclude(permission__codename=Role.PIPELINE).exists())


class Workspace(models.Model):
    class Kind(models.TextChoices):
        POINTWISE = "pointwise"
        PAIRWISE = "pairwise"

    slug = models.SlugField(unique=True, max_length=60)
    name = models.TextField()
    kind = models.TextField(choices=Kind)
    is_demo = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()
        permissions = [(role.value, role.label) for role in Role]

    def __str__(self) -> str:
        return self.slug

    def get_absolute_url(self) -> str:
        return reverse("workspace", args=[self.slug])

    @property
    def is_pairwise(self) -> bool:
        return self.kind == self.Kind.PAIRWISE

    @property
    def verdicts(self) -> tuple[str, ...]:
        return ("a", "b", "tie") if self.is_pairwise else ("pass", "fail")


class Membership(UserObjectPermissionBase):
    """One role of one user: a guardian grant on the workspace."""

    content_object = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")


class Token(models.Model):
    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    name = models.TextField()
    prefix = models.TextField()
    digest = models.TextField(unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="Who was shown it.")
    ended_in = ArrayField(models.BigIntegerField(), default=list, help_text="Workspaces where it no longer works.")

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class Invitation(models.Model):
    """A one-time link that makes an account. Without a workspace it makes the first site admin."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, null=True, related_name="invitations")
    roles = ArrayField(models.TextField(choices=Role), default=list)
    email = models.EmailField(default="")
    digest = models.TextField(unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    created_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
