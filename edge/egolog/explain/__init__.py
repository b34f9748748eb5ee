"""Footage with what the recogniser computed drawn on it."""
