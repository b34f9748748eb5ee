"""The hub's store. All of its SQL is here, or in the parts of `egolog.log` that it shares."""
