"""Diaries as files for other programs."""
