"""A model earns the right to alert, in each program, and can lose it."""

import json
import subprocess
import sys

import pytest
from msgspec.structs import replace
from prometheus_client import REGISTRY

from streams.database import installation, jobs
from streams.database import models as stored
from streams.engine import importing
from streams.engine.batch import Batch
from streams.engine.sweep import catch_up
from streams.events.times import to_day
from streams.files.options import ReadOptions
from streams.models.findings import Check, Comparison
from streams.models.folder import starter
from streams.models.model import Model
from streams.monitor.actions import Action
from streams.runtime.standings import notices, standings
from streams.runtime.upkeep import Upkeep
from tests.support import PARSER, Program, at, days_ago, event, eventually, losing, on, record
from tests.trainers.support import a_program
from trainers import installed
from weighpoint import model_jobs
from weighpoint.cli.models import check_after_import
from weighpoint.settings import Settings


def events(*records):
    return list(map(PARSER.record, records))


def drifting(who, **enrolment):
    """Last seen on day 132, after ever longer gaps."""
    days = (100, 102, 105, 110, 117, 124, 132)
    weights = [event("weigh_in", day, who=who, weight=90.0, unit="kg") for day in days]
    return [event("enrolled", 100, who=who, **enrolment), *weights]


def check(program):
    assert model_jobs.claim_if_due(program.engine, "check")
    model_jobs.run(program.engine, Settings(), "check")
    catch_up(program.engine)


def at_risk(program, who):
    return "dropout_risk" in [each.kind for each in program.people.find(who).open_alerts]


def engagement(program):
    program.people.situation()
    found = standings(program.people)
    return {each.program: each for each in found if each.card.name == "engagement"}


def test_the_right_is_earned_in_one_program_reaches_every_worker_and_is_lost(on_servers):
    settings = {"programs": {"other": {"preset": "online"}}, "backfill_minutes": 0}
    checker, worker = Program(on_servers, **settings), Program(on_servers, **settings)
    history = a_program() + a_program(seed=1, fading=False, program="other")
    checker.day(140, *events(*history), *drifting("here"), *drifting("there", program="other"))
    worker.day(140)
    assert not at_risk(worker, "here")

    check(checker)
    here, there = (engagement(worker)[name] for name in ("online", "other"))
    assert (here.found.verdict, here.alerts) == ("passes", True)
    assert (there.found.verdict, there.alerts) == ("fails", False)
    assert [each.month for each in here.found.months] == [f"2025-0{n}" for n in (1, 2, 3, 4)]
    assert here.found.lead.dropouts == sum(each.lead.dropouts for each in here.found.months) == 45
    assert here.found.lead.warned_sooner > 40
    worker.day(140, *drifting("new"), *drifting("new there", program="other"))
    risks = [at_risk(worker, who) for who in ("here", "new", "there", "new there")]
    assert (risks, notices(worker.people)) == ([True, True, False, False], [])
    assert not model_jobs.claim_if_due(checker.engine, "check")

    checker.day(141, *events(*a_program(seed=2, fading=False)))
    check(checker)
    worker.day(141)
    assert not at_risk(worker, "here")
    (notice,) = notices(worker.people)
    assert "The engagement model has stopped alerting in online." in notice

    Upkeep(worker.engine, None).measure_models()
    labels = {"model": "engagement", "program": "online"}
    assert REGISTRY.get_sample_value("weighpoint_model_stopped", labels) == 1
    assert REGISTRY.get_sample_value("weighpoint_model_alerts", labels) == 0
    auc = REGISTRY.get_sample_value("weighpoint_model_check", labels | {"figure": "auc"})
    assert auc == engagement(worker)["online"].found.ranking.auc

    forced = Program(on_servers, alert_on_starters=True, **settings)
    forced.day(141)
    assert (at_risk(forced, "there"), notices(forced.people)) == (True, [])

    forbidden = Program(on_servers, alert_on_starters=True, rules={"off": ["dropout_risk"]})
    forbidden.day(141)
    assert not at_risk(forbidden, "here")
    assert not engagement(forbidden)["online"].alerts


def test_a_model_that_does_not_say_what_it_saw_is_judged_on_later_days(on_sqlite):
    card = starter("engagement").card
    card = replace(card, unseen_below=0, data=replace(card.data, kind="real", until=None))
    program = Program(on_sqlite)
    model = Model(starter("engagement").onnx, card)
    stored.offer(program.db, model, Comparison("", 0), 0, "")
    stored.give_role(program.db, stored.id_of(model), "adopted", 0)
    program.day(0, *(event("enrolled", 0, who=str(n)) for n in range(20)))
    check(program)
    assert engagement(program)["online"].alerts

    program.day(140, *events(*a_program(fading=False)))
    check(program)
    found = engagement(program)["online"]
    assert (found.found.new_after, found.found.verdict, found.stopped) == (on(0), "fails", True)


def test_simulated_people_earn_no_right_to_alert_on_real_ones(on_sqlite):
    program = Program(on_sqlite, backfill_minutes=0)
    simulated = [each | {"source": "simulated"} for each in a_program(60)]
    program.day(140, *events(*simulated), *drifting("real"))
    check(program)
    assert engagement(program)["online"].found.verdict == "passes"
    assert not at_risk(program, "real")

    program.day(140, *(event("enrolled", 0, who=str(n)) for n in range(39)))
    (found,) = installed._programs(program.people, lambda *_: None)
    assert (found.size, found.simulated) == (40, False)


def test_a_slow_check_does_not_overwrite_one_that_began_later(on_sqlite):
    db = Program(on_sqlite).db
    for began_at, verdict in ((2, "fails"), (1, "passes")):
        found = stored.Checked("v", "online", began_at, Check("engagement", verdict), None)
        stored.record(db, ["v"], [found])
    assert stored.verdicts(db) == {("v", "online"): "fails"}


def test_one_process_checks_each_night_and_another_takes_over_if_it_dies(on_sqlite):
    first, second = Program(on_sqlite), Program(on_sqlite)
    first.day(0, *(event("enrolled", 0, who=str(n)) for n in range(20)))
    assert [model_jobs.claim_if_due(each.engine, "check") for each in (first, second)] == [1, 0]
    second.now += jobs.HOLD_SECONDS + 1
    check(second)
    assert not model_jobs.claim_if_due(second.engine, "check")
    jobs.ask(first.db, "check", first.now)  # by a clock that is behind
    check(second)
    second.now = at(1, hour=0)
    check(second)


def test_a_check_that_fails_is_told_and_tried_again(on_sqlite, monkeypatch):
    program = Program(on_sqlite)
    program.day(0, *(event("enrolled", 0, who=str(n)) for n in range(20)))
    with monkeypatch.context() as patch:
        patch.setattr(installed, "check_all", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            check(program)
    assert "could not be checked" in notices(program.people)[0]
    assert not model_jobs.claim_if_due(program.engine, "check")
    program.now += 3601
    check(program)
    assert notices(program.people) == []


def test_only_a_contact_that_a_risk_alert_led_to_is_allowed_for(on_sqlite):
    program = Program(on_sqlite, alert_on_starters=True, backfill_minutes=0)
    outcomes = {"reached": "reached", "missed": "no_answer", "routine": "reached"}
    program.day(140, *drifting("reached"), *drifting("missed"), *losing(141, who="routine"))

    def call(person):
        ids, how = tuple(each.id for each in person.open_alerts), outcomes[person.id]
        return [Action("a", "contact", program.now, on(140), "c1", ids, outcome=how)]

    program.engine.apply(Batch(ids=list(outcomes), answer=call))
    (found,) = installed._programs(program.people, lambda *_: None)
    assert found.contacts == {"reached": [to_day(on(140))]}


def test_a_worker_checks_in_a_process_of_its_own(on_sqlite):
    engine = on_sqlite.open()
    engine.apply(Batch([event("enrolled", 0, who=str(n)) for n in range(20)]))
    start = model_jobs.Starter(Settings(**on_sqlite.env), engine, "check")
    eventually(lambda: start() or not jobs.read(engine.db, "check").is_wanted)
    assert [each.found.verdict for each in stored.checks(engine.db)] == ["too_few"] * 3


def test_the_check_needs_no_training_extra():
    loaded = "import sys, trainers.installed; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", loaded], text=True).split()
    assert not {"sklearn", "xgboost", "onnx", "skl2onnx", "tensorflow"} & set(modules)


def test_an_import_is_checked_at_once(cli):
    said = cli("import", cli.write("e.jsonl", a_program(60))).stdout
    assert "alerts in online, where it has passed its check" in said
    found, *_ = json.loads(cli("models", "--json").stdout)
    assert (found["verdict"], found["alerts"], found["program"]) == ("passes", True, "online")


def test_an_import_checks_only_for_history_and_only_if_nothing_else_will(
    on_sqlite, monkeypatch, tmp_path, capsys
):
    engine, runs = on_sqlite.open(), []
    monkeypatch.setattr(installed, "check_all", lambda *_: runs.append(1) or 1 / (len(runs) - 3))

    def checks_after(*ago):
        weights = [
            record("weigh_in", days_ago(days), str(n), weight=90, unit="kg")
            for days in ago
            for n in range(20)
        ]
        (path := tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, weights)))
        rules = engine.people.config.rules
        reading = importing.read_files([path], ReadOptions(), rules, engine.clock())
        importing.apply(reading, engine, "terminal")
        check_after_import(engine, Settings())
        return len(runs)

    assert checks_after(1) == 1  # the day's first
    assert checks_after(0) == 1
    assert checks_after(30) == 2
    assert checks_after(30, 2) == 2
    installation.probe(engine.db, engine.clock())
    assert checks_after(40) == 2
    assert jobs.read(engine.db, "check").is_wanted
    installation.probe(engine.db, engine.clock() - 60)
    assert checks_after(40) == 3  # which fails, and the import does not
    assert "could not be checked" in capsys.readouterr().err
