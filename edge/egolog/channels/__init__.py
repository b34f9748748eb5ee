"""Local descriptors, one module for each kind."""
