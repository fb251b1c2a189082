"""Prints the figures in docs/simulator.md."""

from datetime import date

from streams.events.times import to_day
from trainers.simulator import simulate
from trainers.simulator.calibration import measure

if __name__ == "__main__":
    last_day = to_day(date(2026, 1, 1))
    for name, value in measure(simulate(10_000, 0, last_day), last_day).items():
        print(f"{name:25} {value}")
