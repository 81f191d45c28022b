"""The error that the command line and the server turn into a message."""


class NocError(Exception):
    """Something that the user can put right; the message says what and how."""
