"""Cardiac contouring that learns from a few traced frames. The Python API is `echoapp.api`."""

__version__ = "0.3.2"

NOTICE = "Research software, not for diagnosis."
