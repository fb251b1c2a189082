"""Short ways to write events, timelines and commands. Day 0 is Monday 6 January 2025."""

import csv
import json
import os
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, date, datetime, timedelta
from functools import cache, cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np

from streams.database import installation, lists, offsets, outbox
from streams.engine.batch import Batch
from streams.engine.replay import Replay
from streams.engine.sweep import catch_up
from streams.events.parse import Parser
from streams.events.times import midnight, to_day
from streams.models.scorer import Models
from streams.monitor.attendance.status import STATUSES
from streams.monitor.cohort import Cohort
from streams.monitor.history.log import Row, gather, rebuild
from streams.monitor.judge import no_models
from streams.monitor.participant import participants
from streams.monitor.programs import Only
from streams.monitor.rules import reason, rules_for
from streams.monitor.step import NO_NEWS, step
from streams.monitor.weight.readings import readings_of
from tests.forking import Forked
from weighpoint import wiring
from weighpoint.settings import Settings

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
DAY_0 = date(2025, 1, 6)
PARSER = Parser(today=to_day(DAY_0) + 2000)
starters = cache(Models)


def on(day):
    return DAY_0 + timedelta(days=day)


def days_ago(days):
    """The day number of a real date, for commands that read the real clock."""
    return (datetime.now(UTC).date() - DAY_0).days - days


def at(day, hour=12):
    return midnight(to_day(on(day)), "UTC") + hour * 3600


def record(type, day, who="p1", clock="", **fields):
    fields = {k: str(v) if isinstance(v, date) else v for k, v in fields.items()}
    return {"type": type, "participant_id": who, "time": f"{on(day)}{clock}", **fields}


def event(type, day, **fields):
    return PARSER.record(record(type, day, **fields))


def weigh(day, kg, **fields):
    return event("weigh_in", day, weight=float(kg), **{"unit": "kg"} | fields)


def visit(day, status="attended", **fields):
    return event("appointment", day, status=status, **fields)


def daily(weights, start=0, **fields):
    return [weigh(day, kg, **fields) for day, kg in enumerate(weights, start)]


def losing(days, start=0, **fields):
    """Daily weights that give no rule any cause."""
    return [weigh(day, 100 - 0.1 * day, **fields) for day in range(start, start + days)]


def play(events, until=None, program="online", **rules):
    last_day = None if until is None else to_day(on(until))
    replay = Replay(events, Only(rules_for(program, **rules)), starters(), last_day)
    replay.statuses = {}
    for day, _, stepped in replay.play():
        replay.statuses[day - to_day(DAY_0)] = STATUSES[stepped.day.status[0]]
    return replay


def person(events, until=None, program="online", **rules):
    (participant,) = play(events, until, program, **rules).participants.values()
    return participant


def states_of(*people):
    return rebuild({str(n): [Row(0, each)] for n, each in enumerate(people)}, "UTC").states


def cohort_of(*people, until=600, **rules):
    return Cohort(states_of(*people), np.full(len(people), to_day(on(until))), rules_for(**rules))


def day_of(*people, until=600, **rules):
    given = states_of(*people), NO_NEWS, 0, Only(rules_for(**rules)), no_models, None
    return step(*given, end_of=to_day(on(until))).day


def readings(events):
    rebuilt = gather(events, "UTC")
    cohort = Cohort(rebuilt.states, np.array([to_day(on(600))]), rules_for())
    return readings_of(cohort.pasts[0].readings, rebuilt.histories()[0].entries)


def summaries(*people):
    return [each.summary for each in participants(day_of(*people).states)]


def why(alert):
    return reason(alert.kind, alert.facts)


def story(participant, *kinds):
    """Their alerts as (kind, day opened, day resolved)."""
    return [
        (a.kind, (a.opened_on - DAY_0).days, a.resolved_on and (a.resolved_on - DAY_0).days)
        for a in participant.alerts
        if not kinds or a.kind in kinds
    ]


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def eventually(check, seconds=60):
    """Waits for another process. The limit only ends a test that has failed."""
    give_up = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < give_up, "it did not happen"
        time.sleep(0.1)
    return result


class Place(ExitStack):
    """Where an installation keeps its data, as the settings that say so."""

    def __init__(self, **env):
        super().__init__()
        self.env = env

    def open(self, clock=time.time, *, storing=True, **settings):
        """An engine, as another process would have it."""
        engine = self.enter_context(wiring.opened(Settings(**self.env | settings)))
        engine.people.clock = clock
        if storing:
            wiring.store_settings(engine)
        return engine

    @cached_property
    def engine(self):
        """For looking at what other processes do."""
        return self.open(storing=False)

    @property
    def db(self):
        return self.engine.db

    @property
    def people(self):
        return self.engine.people

    def waiting(self, queue):
        return outbox.backlogs(self.db).get(queue, (0,))[0]


class Program:
    """An engine whose clock the test moves. Its alerts are queued as for Kafka."""

    def __init__(self, place, **settings):
        self.now = at(0)
        self.engine = place.open(lambda: self.now, **{"kafka": "unused:1"} | settings)
        self.db, self.people = self.engine.db, self.engine.people

    def apply(self, *events, **options):
        return self.engine.apply(Batch(events, **options))

    def day(self, day, *events, hour=12, **options):
        self.now = at(day, hour)
        self.apply(*events, **options)
        catch_up(self.engine)

    def read_to(self, moment):
        """Time passes, and the workers have read all of it."""
        self.now = moment
        offsets.move_watermark(self.db, installation.read(self.db).topic_epoch, moment, moment)
        catch_up(self.engine)

    def noon_of(self, day):
        return midnight(day, self.people.config.rules.timezone) + 12 * 3600

    def person(self, who="p1"):
        return next(iter(self.people.whole([who])), None)

    def story(self, who="p1"):
        return story(self.people.find(who))

    def listed(self, name="worklist"):
        return lists.page(self.db, name, None, None)

    def delivered(self):
        if messages := outbox.claim(self.db, outbox.ALERTS_QUEUE, self.now, 30, 1000):
            outbox.sent(self.db, messages)
        events = [json.loads(message.body) for message in messages]
        return [(each["data"]["kind"], each["type"].rpartition(".")[2]) for each in events]


class Cli:
    """Runs `weighpoint` as a process, in a folder of its own. `program` names an installed one."""

    def __init__(self, folder):
        self.folder, self.env, self.started, self.program = folder, {}, [], None

    def __call__(self, *args, status=0, **env):
        with NamedTemporaryFile("r") as out, NamedTemporaryFile("r") as err:
            process = self._begin("weighpoint", args, env, out.name, err.name)
            try:
                done = subprocess.CompletedProcess(args, process.wait(600), out.read(), err.read())
            finally:
                process.kill()
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def start(self, *args, module="weighpoint", **env):
        log = self.folder / f"process-{len(self.started)}.log"
        log.write_text("")
        process = self._begin(module, args, env, log, log)
        process.log = log
        self.started.append(process)
        return process

    def stop_all(self):
        for process in self.started:
            process.kill()
            process.wait()
            print(process.log.read_text())

    def write(self, name, records):
        lines = [each if isinstance(each, str) else json.dumps(each) for each in records]
        (self.folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name

    def rows(self, name):
        return rows(self.folder / name)

    def _begin(self, module, args, env, out, err):
        settings = {f"WEIGHPOINT_{k.upper()}": str(v) for k, v in (self.env | env).items()}
        args, env = list(map(str, args)), os.environ | settings
        if not self.program:
            return Forked(module, args, self.folder, env | {"PYTHONPATH": str(ROOT)}, out, err)
        with Path(out).open("a") as stdout, Path(err).open("a") as stderr:
            command = [self.program, *args]
            return subprocess.Popen(command, cwd=self.folder, env=env, stdout=stdout, stderr=stderr)
