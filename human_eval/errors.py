"""The error that the command line and the server turn into a message."""


class HumanEvalError(Exception):
    """Something that the user can put right; the message says what and how. `status` is its HTTP status."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status
