"""The device's store, and the parts of it that a hub shares. All of a device's SQL is here."""
