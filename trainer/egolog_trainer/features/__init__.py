"""Passes over the footage: descriptor samples, vocabularies and histograms."""
