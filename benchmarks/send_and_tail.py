"""`gsilof send` and `tail` on a real broker, each beside a bare confluent-kafka loop: CPU time, start-up included."""

import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.file_commands import BY_MACHINE, KEYED_COLUMNS, LARGE, SMALL, USUAL, gaussian, gsilof, python, write
from benchmarks.report import figure, heading
from tests.support.broker import FULL_SPEED, Cluster

BARE = Path(__file__).with_name("bare_clients.py")


def compare(title, ours, bare):
    title = f"{title}: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB; over the bare loop's {bare.seconds:.2f} s"
    figure(title, ours.seconds / bare.seconds, "x")


def send(cluster, folder, rows):
    path = write(folder / "rows.csv", gaussian(rows), KEYED_COLUMNS)
    servers, topic, repeats = cluster.bootstrap_servers, cluster.create_topic(partitions=4), 3 if rows == SMALL else 1
    ours = gsilof("send", path, *BY_MACHINE, "--bootstrap-servers", servers, "--input-topic", topic, repeats=repeats)
    bare = python(BARE, "send", servers, topic, path, repeats=repeats)
    assert sum(cluster.end_offsets(topic).values()) == 2 * repeats * rows
    cluster.admin.delete_topics([topic])[topic].result()
    compare(f"`send`, {rows:,} rows of CSV", ours, bare)


def tail(cluster, folder, events):
    servers, topic = cluster.bootstrap_servers, cluster.create_topic(partitions=4)
    cluster.produce(topic, ((None, event) for event in events))
    outputs = folder / "ours.jsonl", folder / "bare.jsonl"
    flags = "--no-follow", "--bootstrap-servers", servers, "--output-topic", topic
    ours = gsilof("tail", *flags, output=outputs[0], repeats=3)
    bare = python(BARE, "tail", servers, topic, output=outputs[1], repeats=3)
    assert {each.stat().st_size for each in outputs} == {sum(map(len, events)) + len(events)}
    compare(f"`tail` into a file, {len(events):,} events", ours, bare)


def some_events(folder):
    """Real ones, from a scan with a low threshold."""
    path, events = write(folder / "rows.csv", gaussian(50_000), KEYED_COLUMNS), folder / "events.jsonl"
    gsilof("scan", path, *BY_MACHINE, "--threshold", 1e-9, output=events)
    return events.read_bytes().splitlines()


def main():
    heading("`gsilof send` and `gsilof tail`")
    with tempfile.TemporaryDirectory() as name, Cluster(jvm_flags=FULL_SPEED) as cluster:
        folder = Path(name)
        for rows in (SMALL, USUAL, LARGE):
            send(cluster, folder, rows)
        events = some_events(folder)
        for count in (SMALL, USUAL // 10, USUAL):
            tail(cluster, folder, list(islice(cycle(events), count)))


if __name__ == "__main__":
    main()
