"""The echo workspace."""
