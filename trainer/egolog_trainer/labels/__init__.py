"""Readers that turn label files and class folders into labelled recordings."""
