"""Runs the script of docs/inputs.md that sends dead letters through again."""

import json
import re
import subprocess
import sys

from tests.support.tools import ROOT
from tests.support.workers import Group


def test_dead_letters_return_to_their_partitions_once(broker, tmp_path):
    [script] = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "inputs.md").read_text(), re.S)
    good, undated = {"values": [1], "t": 1798880400}, {"values": [2]}
    with Group(broker, tmp_path, partitions=2) as group:
        group.send([(b"a", json.dumps(good)), (b"a", json.dumps(undated))], partition=0)
        group.send([(None, json.dumps([good, undated]))], partition=1, headers=[("trace", b"7")])
        worker = group.start(time_field="t")
        group.drain()
        worker.stop()
        assert [dict(letter.headers())["gsilof.reason"] for letter in group.dead_letters()] == [b"bad_time"] * 2

        for _ in range(2):
            subprocess.run(
                [sys.executable, "-c", script, broker.bootstrap_servers, group.dead], check=True, timeout=120
            )

        _, first, first_again, second, second_again = sorted(
            group.settled(group.input), key=lambda record: (record.partition(), record.offset())
        )
        for original, again in ((first, first_again), (second, second_again)):
            assert json.loads(again.value()) == undated
            assert (again.key(), again.partition()) == (original.key(), original.partition())
            assert again.timestamp() == original.timestamp()
        assert ("trace", b"7") in second_again.headers()
