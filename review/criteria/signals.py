from django.dispatch import Signal

# Sent with `actor` and `workspace`, inside the transaction that publishes a version.
criteria_published = Signal()
