"""The errors that users are meant to read."""


class WorkbenchError(Exception):
    """Something the user can put right. The message says what, and is shown without a traceback."""
