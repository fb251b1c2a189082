"""Files through the real commands."""

from datetime import date

from tests.events.support import xlsx
from tests.events.test_messages import PATIENT, observation

SHEET = ["Member;Date;Weight (lbs)", "007;13.01.2025;{}", "7;13.01.2025;180", "7;14.01.2025;heavy"]


def sheet(cli, pounds):
    return cli.write("sheet.csv", [line.format(pounds) for line in SHEET])


def test_a_dry_run_tells_what_it_found_and_stores_nothing(cli):
    done = cli("import", "--dry-run", sheet(cli, "210,4"))
    assert "sheet.csv: table of weigh-ins, 3 rows, in lb, day first" in done.stdout
    assert "2 events for 2 participants (2 new)" in done.stdout
    assert "1 row would be rejected" in done.stderr
    assert "row 4: weight 'heavy'" in done.stderr
    assert [path.name for path in cli.folder.iterdir()] == ["sheet.csv"]


def test_a_dry_run_shows_the_corrections_that_an_import_then_makes(cli):
    cli("import", sheet(cli, "210,4"))
    shown = cli("import", "--dry-run", sheet(cli, "201,4")).stdout
    assert "007, 2025-01-13: 210.4 lb becomes 201.4 lb" in shown
    assert "1 corrected" in cli("import", "sheet.csv").stdout


def test_a_dry_run_says_what_each_column_became(cli):
    name = cli.write("w.csv", ["Member,Name,Date,kg,Shoes", "7,Ann,2025-01-06,80,41"])
    shown = cli("import", "--dry-run", name).stdout
    for part in ("kg: weight_kg", "Shoes: not used", "7, 2025-01-06, 80 kg", "New: Ann (7)"):
        assert part in shown


def test_a_dry_run_counts_the_blanks_that_become_misses(cli):
    name = cli.write("s.csv", ["Name,2025-01-06,2025-01-13,2025-01-20", "Ann,x,,", "Bo,no,x,"])
    assert "1 blank would count as missed" in cli("import", "--dry-run", name).stdout


def test_a_second_source_is_asked_about_and_can_be_undone(cli):
    for name, kg in (("home.csv", 80), ("clinic.csv", 81)):
        cli.write(name, ["id,date,kg", *(f"1,2025-01-0{day},{kg}" for day in "678")])
    cli("import", "home.csv")
    refusal = cli("import", "clinic.csv", status=2).stderr
    assert ("--replace" in refusal, "--source" in refusal) == (True, True)
    assert "3 corrected" in cli("import", "clinic.csv", "--replace").stdout
    newest, oldest = cli("imports", "list").stdout.splitlines()
    assert (newest.split()[-1], oldest.split()[-1]) == ("clinic.csv", "home.csv")
    cli("imports", "undo", newest.split()[0])
    assert "Imported 3 events." in cli("import", "clinic.csv", "--source", "clinic").stdout


def test_a_respelling_and_a_column_that_may_void_rows_have_to_be_answered(cli):
    cli("import", cli.write("1.csv", ["Name,date,kg", "Jo Johnson,2025-01-06,80"]))
    rows = ["Jo Johnston,2025-01-06,80,", "Jo Johnston,2025-01-13,70,y"]
    name = cli.write("2.csv", ["Name,date,kg,To remove", *rows])
    for asked in (cli("import", name, "--dry-run"), cli("import", name, status=2)):
        assert "--person 'Jo Johnston=Jo Johnson'" in asked.stderr
        assert "--column 'To remove=ignore'" in asked.stderr
    answers = "--person", "Jo Johnston=Jo Johnson", "--column", "To remove=deleted"
    assert "2 events (1 duplicate)" in cli("import", name, *answers).stdout
    assert "= between" in cli("import", name, "--person", "Jo", status=2).stderr


def test_a_dry_run_says_when_the_data_fits_another_preset(cli):
    name = cli.write("v.csv", ["id,date,status", *(f"1,2025-01-{d},seen" for d in (13, 20, 27))])
    assert "fits the group preset" in cli("import", name, "--dry-run").stderr
    assert "neither a program" in cli("import", name, "--program", "grupe", status=2).stderr
    assert "preset" not in cli("import", name, "--program", "group").stderr


def test_two_records_are_merged_and_erased_as_one(cli):
    cli("import", cli.write("w.csv", ["id,date,kg", "1,2025-01-06,80", "2,2025-01-13,79"]))
    assert "--yes" in cli("merge", "2", "1", status=2).stderr
    assert "now goes to 1" in cli("merge", "2", "1", "--yes").stdout
    assert cli("show", "2").stdout.startswith("1: ")
    assert "(2 duplicate)" in cli("import", "w.csv").stdout
    cli("erase", "2", "--yes")
    assert "(2 of erased participants)" in cli("import", "w.csv").stdout


def test_a_folder_a_workbook_and_the_mapping_in_the_settings(cli):
    (cli.folder / "data").mkdir()
    cli.write("data/Patient.ndjson", [PATIENT])
    cli.write("data/Observation.ndjson", [observation(), observation(loinc="8867-4")])
    book = xlsx(A=[["Card", "Date", "Masse"], ["p1", date(2025, 1, 7), 79.5]])
    (cli.folder / "data/book.xlsx").write_bytes(book)
    cli.write("weighpoint.toml", ["[columns]", 'Card = "participant_id"', 'Masse = "weight_kg"'])
    assert "1 record skipped" in cli("replay", "data", "--out", "out").stderr
    (row,) = cli.rows("out/participants.csv")
    assert (row["weigh_ins"], row["last_kg"], row["as_of"]) == ("2", "79.5", "2025-01-07")
