"""Learns egolog models from labelled footage."""
