"""kafka-python as it comes reads a backlog, record by record, and does nothing with it."""

import sys

from kafka import KafkaConsumer

address, topic, group, records = sys.argv[1:]
left = int(records)
consumer = KafkaConsumer(
    topic,
    bootstrap_servers=address,
    group_id=group,
    isolation_level="read_committed",
    auto_offset_reset="earliest",
    enable_auto_commit=False,
    metrics_enabled=False,
    fetch_min_bytes=2**16,
    fetch_max_wait_ms=100,
    max_poll_records=2500,
)
while left:
    left -= sum(map(len, consumer.poll(1000).values()))
consumer.close()
