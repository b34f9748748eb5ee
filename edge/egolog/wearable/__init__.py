"""The daemon that runs all day: camera, recogniser, log, recorder and controls."""
