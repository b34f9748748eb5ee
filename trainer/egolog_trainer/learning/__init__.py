"""Fit calibrated linear classifiers to histograms and labels."""
