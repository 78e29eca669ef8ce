"""The error that users see."""


class MienError(ValueError):
    """Something the user can put right. The message names the cause, and needs no traceback."""
