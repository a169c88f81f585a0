"""Clearing away what a scratch run made on a broker."""

import time

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from settlement.adapters.kafka.cluster import KafkaCluster
from settlement.application.errors import Unavailable


def delete_prefixed(cluster: KafkaCluster) -> None:
    """Delete every topic and consumer group whose name begins with the cluster's prefix."""
    if not cluster.prefix:
        raise ValueError("without a prefix, that would be every topic")
    client, timeout = cluster.connect(AdminClient, {}), cluster.publish_timeout_seconds
    # A killed member keeps its group in use until its session has run out.
    deadline = time.monotonic() + cluster.session_timeout_seconds + 2 * timeout
    while True:
        try:
            if topics := [
                t for t in client.list_topics(timeout=timeout).topics if t.startswith(cluster.prefix)
            ]:
                for answer in client.delete_topics(topics, request_timeout=timeout).values():
                    answer.result()
            listed = client.list_consumer_groups(request_timeout=timeout).result().valid
            if groups := [group.group_id for group in listed if group.group_id.startswith(cluster.prefix)]:
                for answer in client.delete_consumer_groups(groups, request_timeout=timeout).values():
                    answer.result()
            return
        except KafkaException as error:
            if error.args[0].code() == KafkaError._TRANSPORT or time.monotonic() > deadline:
                raise Unavailable(f"Kafka at {cluster.bootstrap_servers}: {error.args[0].str()}") from error
            time.sleep(0.5)
