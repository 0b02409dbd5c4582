from django.apps import AppConfig


class ImportsConfig(AppConfig):
    name = "review.imports"
    label = "uploads"  # Tables and released migrations carry this name.
