"""Saliency maps, which say where in a frame to look: cues, their fusion, and pruning."""
