"""From histograms and labels to calibrated linear classifiers."""
