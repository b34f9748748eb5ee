"""Run a model over many files: group them, analyse them in parallel, and log the results."""
