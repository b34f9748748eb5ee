"""The pages and the read API: rendered on the server, with no script and nothing from elsewhere."""
