"""The window. Only this package imports Qt, and nothing that it imports reaches torch."""
