"""The hub: it gathers the logs of many wearables, and shows them."""
