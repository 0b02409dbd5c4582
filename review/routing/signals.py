from django.dispatch import Signal

# People have answered a case that is evidence about the judge. It has `workspace_id`, `in_turn` (the case waited for
# the judge's authority) and `overturns`. Whoever acts on evidence connects to it, so routing need not know of them.
audit_answered = Signal()
