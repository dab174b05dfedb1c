"""What the demo shows: alerts as they come, a running count, and the result."""

from typing import Any

from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from gsilof.cli.alerts import alert_row, heading
from gsilof.demo.fleet import HEALTHY_STEPS, MACHINES, SENSORS, Fault
from gsilof.demo.scorecard import Scorecard
from gsilof.demo.show import View

_ALERTS_SHOWN = 2
"""Of each fault. The result counts them all."""


class TerminalView(View):
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._console = Console(highlight=False, markup=False)
        self._live = Live(console=self._console, transient=True, auto_refresh=False)

    def introduce(self) -> None:
        self._console.print(
            f"{len(MACHINES)} simulated machines report {', '.join(SENSORS)} to an embedded Kafka broker. "
            f"The real worker reads them at its default settings, from {HEALTHY_STEPS} healthy readings of each. "
            "Then faults are injected, of which it is told nothing. Ctrl-C ends early.\n"
        )
        self._console.print("Starting the worker...", style="dim")

    def started(self) -> None:
        self._console.print(
            f"Up to {_ALERTS_SHOWN} alerts of each fault are shown, and every false alarm.\n", style="dim"
        )
        self._console.print(heading(clock_only=True))
        if self._console.is_terminal:
            self._live.start()

    def alert(self, event: dict[str, Any], fault: Fault | None, card: Scorecard) -> None:
        if fault is None or card.alerts[fault] <= _ALERTS_SHOWN:
            row = alert_row(event, clock_only=True)
            row.pad_right(max(64 - len(row), 1))
            row.append(*((fault.kind, "green") if fault else ("false alarm", "yellow")))
            self._console.print(row, soft_wrap=True)

    def tick(self, seconds: float, card: Scorecard) -> None:
        left = f"{max(self._seconds - seconds, 0):.0f} s left"
        caught = f"caught {len(card.alerts)} of {len(card.faulty_readings)} faults"
        status = f"\n{left}   {card.readings:,} readings   {caught}   false alarms: {card.false_alarms}"
        self._live.update(Text(status, "bold"), refresh=True)

    def close(self) -> None:
        if self._live.is_started:
            self._live.stop()

    def conclude(self, card: Scorecard) -> None:
        table = Table("injected fault", "machine", "readings flagged", "", box=None, pad_edge=False)
        for fault, readings in card.faulty_readings.items():
            verdict = Text("caught", "green") if card.alerts[fault] else Text("MISSED", "bold red")
            table.add_row(fault.kind, fault.machine, f"{card.alerts[fault]} of {readings}", verdict)
        if table.rows:
            self._console.print("", table, sep="\n")
        self._console.print(
            f"\nFaults caught: {len(card.alerts)} of {len(card.faulty_readings)}\n"
            f"Faults missed: {len(card.missed)}\n"
            f"False alarms: {card.false_alarms} in {card.healthy_readings:,} healthy readings",
            style="bold",
        )
        self._console.print("\nNext, try your own history: gsilof scan FILE", style="dim")
