"""The failures that a user can understand and act on."""


class InputError(Exception):
    """Input that cannot be used. The message names the input and the cause, and is fit to show as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
