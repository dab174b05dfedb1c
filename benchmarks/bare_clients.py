"""Usage: bare_clients.py send|tail BOOTSTRAP TOPIC [FILE]. The least that does each command's job, checking nothing."""

import csv
import sys
from pathlib import Path

import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition


def send(servers, topic, path):
    """The rows of a CSV file whose columns it knows, as the messages that `gsilof send` makes."""
    safe = {"enable.idempotence": True, "partitioner": "murmur2_random"}
    producer = Producer({"bootstrap.servers": servers, "linger.ms": 10, "delivery.report.only.error": True, **safe})
    with Path(path).open(newline="") as file:
        rows = csv.reader(file)
        next(rows)
        for time, machine, a, b, c in rows:
            values = {"a": float(a), "b": float(b), "c": float(c)}
            message = orjson.dumps({"time": time.replace(" ", "T") + "Z", "values": values})
            while True:
                try:
                    producer.produce(topic, message, machine)
                    break
                except BufferError:
                    producer.poll(0.05)
    producer.flush()


def tail(servers, topic):
    """Every committed message as a line, unparsed."""
    tuned = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 100, "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": servers, "group.id": "bare", "enable.partition.eof": True, **tuned})
    behind = set(consumer.list_topics(topic).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in behind])
    while behind:
        lines = []
        for message in consumer.consume(1000, 0.1):
            if message.error():
                behind.discard(message.partition())
            else:
                lines.append(message.value())
        sys.stdout.buffer.write(b"\n".join([*lines, b""]))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
