"""The event bus on Kafka: a consumer is a consumer group."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from confluent_kafka import TopicPartition

from settlement.adapters.kafka.admin import Admin, administer
from settlement.adapters.kafka.cluster import KafkaCluster
from settlement.adapters.kafka.publisher import Publisher
from settlement.adapters.kafka.subscription import KafkaSubscription
from settlement.application.ports.event_bus import Message, Subscription, Undelivered

# A scrape asks for the lag. With the broker away it must still answer in time, to show the backlog.
LAG_TIMEOUT_SECONDS = 3


class KafkaEventBus:
    def __init__(
        self, cluster: KafkaCluster, topics: Collection[str], consumers: Mapping[str, Collection[str]]
    ) -> None:
        self._cluster = cluster
        self._topics_of = {name: set(map(cluster.topic, read)) for name, read in consumers.items()}
        self._topics = set(map(cluster.topic, topics)).union(*self._topics_of.values())
        self._publisher = Publisher(cluster)

    def prepare(self) -> None:
        with administer(self._cluster) as admin:
            admin.create_missing(self._topics, self._cluster.partitions, self._cluster.replication_factor)

    def publish(self, messages: Sequence[Message]) -> dict[int, Undelivered]:
        return self._publisher.publish(messages)

    def subscribe(self, consumer: str) -> Subscription:
        return KafkaSubscription(self._cluster, consumer, sorted(self._topics_of[consumer]))

    def lag(self) -> dict[str, int]:
        with administer(self._cluster, LAG_TIMEOUT_SECONDS) as admin:
            partitions = admin.partitions(self._topics)
            # At once, since each needs a connection of its own.
            with ThreadPoolExecutor(len(self._topics_of) or 1) as pool:
                answers = pool.map(partial(self._committed, admin, partitions), self._topics_of)
                committed = dict(zip(self._topics_of, answers, strict=True))
            oldest = admin.oldest(partitions)
            end = admin.ends(partitions)
        return {
            name: sum(
                _unread(oldest[partition], end[partition], committed[name].get(partition, -1))
                for partition in partitions
                if partition.topic in topics
            )
            for name, topics in self._topics_of.items()
        }

    def close(self) -> None:
        self._publisher.close()

    def _committed(
        self, admin: Admin, partitions: Sequence[TopicPartition], consumer: str
    ) -> dict[TopicPartition, int]:
        read = [partition for partition in partitions if partition.topic in self._topics_of[consumer]]
        return admin.committed(self._cluster.group(consumer), read)


def _unread(oldest: int, end: int, committed: int) -> int:
    """A consumer whose position is missing or out of range starts again from the oldest message."""
    return end - (committed if oldest <= committed <= end else oldest)
