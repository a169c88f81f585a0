"""Prometheus metrics: this process's counts, and gauges that are read afresh at each scrape."""

import logging
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from settlement.application.errors import Unavailable
from settlement.application.ports.monitor import Gauge, Layer

log = logging.getLogger(__name__)

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class PrometheusMonitor:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._published = Counter("outbox_published", "Events that the bus acknowledged.", registry=registry)
        self._duration = Histogram(
            "outbox_publish_duration", "Seconds to publish a batch.", buckets=_SECONDS, registry=registry
        )
        self._consumed = Counter("consumer_messages", "Messages handled.", ["consumer"], registry=registry)
        self._absorbed = Counter("duplicates_absorbed", "Duplicates stopped.", ["layer"], registry=registry)
        self._alarms = Counter("settlement_alarms", "Alarms sounded.", ["name"], registry=registry)

    def published(self, count: int, seconds: float) -> None:
        self._published.inc(count)
        self._duration.observe(seconds)

    def consumed(self, consumer: str, count: int) -> None:
        self._consumed.labels(consumer).inc(count)

    def absorbed(self, layer: Layer, count: int) -> None:
        if count:
            self._absorbed.labels(layer).inc(count)
            log.info("duplicates absorbed", extra={"layer": layer, "count": count})

    def alarmed(self, name: str) -> None:
        self._alarms.labels(name).inc()


class MetricsPage(Collector):
    def __init__(self, monitor: PrometheusMonitor, gauges: Sequence[Gauge]) -> None:
        self._monitor = monitor
        self._gauges = gauges

    def render(self) -> bytes:
        return generate_latest(self._monitor.registry) + generate_latest(self)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """A gauge that cannot be read is left out and counted, so the others still show."""
        unreadable = 0
        for name, help, read, label in self._gauges:
            try:
                value = read()
            except Unavailable as outage:
                log.warning("gauge could not be read", extra={"gauge": name, "reason": str(outage)})
                unreadable += 1
                continue
            family = GaugeMetricFamily(name, help, labels=[label] if label else [])
            if isinstance(value, dict):
                for labelled, number in value.items():
                    family.add_metric([labelled], number)
            elif value is not None:
                family.add_metric([], value)
            yield family
        yield GaugeMetricFamily("settlement_unreadable_gauges", "Gauges whose source is away.", unreadable)
