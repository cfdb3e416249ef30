"""Feedback, senders, quarantine, history and model versions, on SQLite or PostgreSQL."""

from filterd.store.database import Database, StoreError

__all__ = ["Database", "StoreError"]
