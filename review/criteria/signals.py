from django.dispatch import Signal

# Sent with `actor` and `workspace`, inside the transaction that publishes a version.
criteria_published = Signal()
# Sent with `actor` and `version` a moment earlier, and also where the publisher forms the team itself.
version_published = Signal()
