"""The daemon that runs all day, with its camera, recogniser, recorder and controls."""
