"""From descriptors to scores and events."""
