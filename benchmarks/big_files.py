"""Peak memory and time of `weighpoint import` on very large files of made-up weights."""

import argparse
import os
import random
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

LIMIT_MB = 500
DAYS = 300
_RECORD = (
    ' <Record type="HKQuantityTypeIdentifier{}" sourceName="Watch" sourceVersion="10.1" unit="{}"'
    ' creationDate="{day} 07:12:44 -0400" startDate="{day} 07:12:44 -0400"'
    ' endDate="{day} 07:12:44 -0400" value="{:.1f}">\n'
    '  <MetadataEntry key="HKMetadataKeyHeartRateMotionContext" value="0"/>\n </Record>\n'
)


def days(count: int) -> list[date]:
    return [date.today() - timedelta(days=ago) for ago in range(count, 0, -1)]


def table(rows: int, seeded: random.Random) -> Iterator[str]:
    """Sorted by date, the worst order: nobody's history is whole until the file ends."""
    starts = [seeded.uniform(80, 130) for _ in range(rows // DAYS)]
    yield "Member,Date,Weight (kg)\n"
    for number, day in enumerate(days(DAYS)):
        for who, start in enumerate(starts):
            kg = start - 0.02 * number + seeded.gauss(0, 0.3)
            clock = f"{seeded.randint(5, 9)}:{seeded.randrange(60):02}"
            yield f"m{who:05},{day:%d/%m/%Y} {clock},{kg:.1f}\n"


def apple_export(size: int, days_weighed: int, seeded: random.Random) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<HealthData locale="en_US">\n'
    for day in days(days_weighed):
        yield _RECORD.format("BodyMass", "lb", seeded.gauss(200, 1), day=day)
        written = 0
        while written < size / days_weighed:
            yield (record := _RECORD.format("HeartRate", "count/min", seeded.gauss(70, 9), day=day))
            written += len(record)
    yield "</HealthData>\n"


def write(path: Path, lines: Iterator[str]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    return path


def measure(label: str, path: Path, store: str, expected: str, *flags: str) -> bool:
    command = [str(Path(sys.executable).with_name("weighpoint")), "import", path.name, *flags]
    env = {k: v for k, v in os.environ.items() if not k.startswith("WEIGHPOINT_")}
    log, began = path.with_suffix(".log"), time.monotonic()
    with log.open("w") as output:
        env["WEIGHPOINT_STORE"] = store
        process = subprocess.Popen(command, cwd=path.parent, env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status or expected not in log.read_text():
        sys.exit(f"{label}: expected {expected!r}, but it said:\n{log.read_text()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(
        f"{label:<28}{path.stat().st_size / 1e6:>7,.0f} MB file{peak:>6.0f} MB peak"
        f"{usage.ru_utime + usage.ru_stime:>6.0f} s CPU{time.monotonic() - began:>6.0f} s",
        flush=True,
    )
    return peak < LIMIT_MB


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, default=3_000_000)
    arguments.add_argument("--apple-mb", type=int, default=1_000)
    sizes, seeded = arguments.parse_args(), random.Random(1)
    rows = sizes.rows // DAYS * DAYS
    with TemporaryDirectory() as name:
        folder = Path(name)
        csv = write(folder / "weights.csv", table(rows, seeded))
        xml = write(folder / "export.xml", apple_export(sizes.apple_mb * 10**6, 2_000, seeded))
        packed = folder / "export.zip"
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(xml, "apple_health_export/export.xml")
        me = ("Imported 2,000 events.", "--participant", "me")
        within = [
            measure(f"CSV, {rows:,} rows", csv, "csv.db", f"Imported {rows:,} events."),
            measure("the same again", csv, "csv.db", f"({rows:,} duplicate)"),
            measure("Apple Health export.xml", xml, "xml.db", *me),
            measure("the same as a zip", packed, "zip.db", *me),
        ]
    if not all(within):
        sys.exit(f"An import took {LIMIT_MB} MB or more.")


if __name__ == "__main__":
    main()
