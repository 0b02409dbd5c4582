from benchmarks.walk.texts import JUDGES, chats

__all__ = ["JUDGES", "chats"]
