"""The payment saga's topics, and the dataclass of each one's data."""

SAGA_EVENTS: dict[str, type] = {}
