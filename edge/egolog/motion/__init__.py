"""Optical flow and camera motion, computed once a frame."""
