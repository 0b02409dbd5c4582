from django.apps import AppConfig


class LabelsConfig(AppConfig):
    name = "review.labels"
    label = "labeling"  # Tables and released migrations carry this name.
