"""Timestamped frames from videos, stills and folders."""
