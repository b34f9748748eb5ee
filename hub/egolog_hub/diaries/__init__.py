"""Diaries as people read them, from a hub or from a local log."""
