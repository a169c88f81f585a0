"""Counts and alarms that are only remembered."""

from collections import Counter

from settlement.application.ports.monitor import Layer


class MemoryMonitor:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def published(self, count: int, seconds: float) -> None:
        self.counts["published"] += count

    def consumed(self, consumer: str, count: int) -> None:
        self.counts[consumer] += count

    def absorbed(self, layer: Layer, count: int) -> None:
        self.counts[layer] += count


class MemoryAlarms:
    def __init__(self) -> None:
        self.sounded: list[tuple[str, str]] = []

    def sound(self, name: str, text: str) -> None:
        self.sounded.append((name, text))
