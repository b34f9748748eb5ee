"""Synthetic footage for trying egolog without a camera."""
