"""Where in the frame to look: cues, compacting, fusion and pruning."""
