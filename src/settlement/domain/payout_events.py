"""The payout topics, and the dataclass of each one's data."""

PAYOUT_EVENTS: dict[str, type] = {}
