from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "review.routing"
    label = "decisions"  # Tables and released migrations carry this name.

    def ready(self) -> None:
        from judgegov.base.policies.actions import policy_revised
        from review.routing.policy import RoutingPolicy
        from review.routing.watching import on_revision

        policy_revised.connect(on_revision, sender=RoutingPolicy)
