"""Live cameras, and files played like cameras. Each gives frames, and H.264 to record."""
