from django.apps import AppConfig


class RoutingConfig(AppConfig):
    name = "review.routing"
    label = "decisions"  # Tables and released migrations carry this name.
