"""From `produce` to a `read_committed` subscriber, on a real broker, beside a bare transactional pass-through loop.

Some of the messages are probes: spikes that the worker, at its defaults, publishes an event for.
"""

import contextlib
import itertools
import threading
import time

import numpy as np
import orjson
from confluent_kafka import OFFSET_END, Consumer, TopicPartition

from benchmarks import report
from benchmarks.load import Application, gaussian_values, key_names, new_producer
from tests.support.broker import FULL_SPEED, Cluster

KEYS = 1000
SECONDS = 20
SETTLING_SECONDS = 3
PROBES_A_SECOND = 100


@contextlib.contextmanager
def arrivals(cluster, topic):
    """Yields a growing dict from an event's first value to when it arrived."""
    config = {"group.id": "subscriber", "fetch.queue.backoff.ms": 1, "enable.auto.commit": False}
    consumer, arrived, done = Consumer(cluster.client_config(**config)), {}, threading.Event()
    consumer.assign([TopicPartition(topic, 0, OFFSET_END)])

    def follow():
        while not done.is_set():
            if (message := consumer.poll(0.1)) is not None and not message.error():
                arrived[orjson.loads(message.value())["values"]["0"]] = time.perf_counter()

    thread = threading.Thread(target=follow)
    thread.start()
    try:
        yield arrived
    finally:
        done.set()
        thread.join()
        consumer.close()


def milliseconds(cluster, name, rate, *flags, partitions=1):
    """The median and the 99th percentile of the probes' latency, and the application's share of a core."""
    topic, values, keys = cluster.create_topic(partitions=partitions), gaussian_values(), key_names(KEYS)
    cluster.produce(topic, itertools.islice(zip(itertools.cycle(keys), values), 500 * KEYS))
    producer = new_producer(cluster, **{"linger.ms": 1, "socket.nagle.disable": True})
    producer.list_topics(topic)
    probed_keys, sent = itertools.cycle(keys), {}
    with Application(cluster, topic, name, *flags) as application:
        application.wait_until_caught_up()
        with arrivals(cluster, application.output) as arrived:
            start, cpu_before = time.perf_counter(), application.cpu_seconds()
            for number in range(rate * (SETTLING_SECONDS + SECONDS)):
                if (early := start + number / rate - time.perf_counter()) > 0:
                    time.sleep(max(early, 0.001))
                if number % max(rate // PROBES_A_SECOND, 1):
                    producer.produce(topic, next(values), keys[number % KEYS])
                    continue
                if number >= rate * SETTLING_SECONDS:
                    sent[1000 + number] = time.perf_counter()
                producer.produce(topic, b'{"values": [%d, 0, 0]}' % (1000 + number), next(probed_keys))
            producer.flush()
            load = (application.cpu_seconds() - cpu_before) / (time.perf_counter() - start)
            application.wait_until_caught_up()
            time.sleep(1)
    if missing := len(sent.keys() - arrived.keys()):
        raise RuntimeError(f"{missing} of {len(sent)} probes gave no event")
    return *np.percentile([arrived[each] - when for each, when in sent.items()], [50, 99]) * 1000, load


def compare(what, ours, other, theirs):
    shown = "p50 {:.1f} ms, p99 {:.1f} ms, {:.0%} of a core".format
    report.figure(f"{what}: {shown(*ours)}; {other}: {shown(*theirs)}", ours[1] / theirs[1], "x", at_most=2)


def main():
    report.heading("Latency to a read_committed subscriber, and the ratio of the p99s")
    with Cluster(jvm_flags=FULL_SPEED) as cluster:
        milliseconds(cluster, "passthrough", 1000)  # The broker's JIT compiler warms up.
        measured = {rate: milliseconds(cluster, "gsilof", rate) for rate in (20_000, 10)}
        for rate, ours in measured.items():
            compare(f"{rate:,} messages/s", ours, "pass-through", milliseconds(cluster, "passthrough", rate))
        both = (milliseconds(cluster, name, 20_000, partitions=12) for name in ("gsilof", "passthrough"))
        compare("20,000 messages/s over 12 partitions", next(both), "pass-through", next(both))
        # At this rate a checkpoint of all keys is due about once in a run.
        without = milliseconds(cluster, "gsilof", 20_000, "--snapshot-interval", "1h")
        compare("20,000 messages/s with checkpoints", measured[20_000], "without", without)


if __name__ == "__main__":
    main()
