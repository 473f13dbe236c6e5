"""Both papers' experiments on any labelled folder: seeded, resumable and split by patient."""
