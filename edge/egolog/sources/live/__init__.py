"""Cameras, and files played as if they were: the newest frame, and H.264 to record."""
