"""Running a model over many files: what belongs together, on all cores, into the log."""
