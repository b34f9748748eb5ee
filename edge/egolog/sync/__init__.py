"""The client that sends the log to a hub. Only this part of a wearable uses the network."""
