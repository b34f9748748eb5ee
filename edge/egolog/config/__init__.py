"""The TOML files that users write: recipes and the settings of a wearable."""
