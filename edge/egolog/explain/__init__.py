"""Rendering of footage with the recogniser's saliency, scores and events drawn on it."""
