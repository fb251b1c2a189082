"""Prints figures as they are measured, and holds the ratios against their targets."""

import json
from pathlib import Path

AT_LEAST = {
    "redis_vs_textbook": 20,
    "sqlite_vs_textbook": 10,
    "worker_vs_quix": 2,
    "replay_vs_release": 5,
    "midnight_vs_release": 5,
    "posts_together_vs_alone": 5,
}
AT_MOST = {
    "p99_vs_passthrough": 3,
    "growth_participants": 1.3,
    "growth_history": 3,
    "growth_worklist": 1.5,
    "redis_bytes_per_participant": 8000,
    "backlog_peak_mb": 400,
    "growth_replay": 12,
    "growth_revising": 12,
}


def show(what: str, value: float, unit: str) -> float:
    print(f"{what:<58}{_number(value):>10} {unit}", flush=True)
    return value


def conclude(ratios: dict[str, float], file: Path | None) -> None:
    print()
    for name, target in (AT_LEAST | AT_MOST).items():
        if (value := ratios.get(name)) is not None:
            sign, met = (">=", value >= target) if name in AT_LEAST else ("<=", value <= target)
            verdict = "met" if met else "MISSED"
            print(f"{name:<30}{_number(value):>10}   {sign} {target:<6g} {verdict}")
    if file:
        file.write_text(json.dumps({n: round(v, 3) for n, v in ratios.items()}, indent=2) + "\n")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
