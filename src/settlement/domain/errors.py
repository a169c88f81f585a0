"""Why a request is refused. A refusal is final: sending the same thing again cannot help."""


class Refusal(ValueError):
    """The message is written for the person who sent the request."""


class Invalid(Refusal):
    """One field is wrong, whatever the books hold."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(f"{field}: {reason}")
        self.field = field
        self.reason = reason


class Conflict(Refusal):
    """The request contradicts what is already recorded."""


class NotFound(Refusal):
    """The request names something that is not recorded."""


class Forbidden(Refusal):
    """This person may not do that."""
