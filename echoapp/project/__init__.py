"""A user's work: the store, undoable edits, background workers, and the state behind each workspace. No Qt."""
