from judgegov.base.tasks import wake

__all__ = ["wake"]
