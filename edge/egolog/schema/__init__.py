"""Plain records that every other part shares. Nothing heavy is imported here."""
