"""The MR workspace."""
