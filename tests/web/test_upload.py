"""Mapping columns, confirming a doubtful file, and undoing an import on the page."""

import re

from playwright.sync_api import expect

from streams.database import imports
from tests.support import days_ago, on
from tests.web.office import press


def send(manager, text, **fields):
    response = manager.submit("/upload", files={"file": ("w.csv", text.encode())}, **fields)
    return response, re.search(r'name="upload" value="([^"]+)"', response.text)[1]


def table(unit):
    return f"id,date,{unit}\n" + "".join(f"p1,{on(day)},{200 - day}\n" for day in range(3))


def test_a_double_click_makes_one_import(clinic):
    manager = clinic.user("manager")
    _, key = send(manager, table("lb"))
    answers = [manager.submit("/upload", upload=key, apply="yes").status_code for _ in range(2)]
    assert (answers, len(imports.listed(clinic.db))) == ([303, 303], 1)


def test_a_contradicting_file_needs_a_yes(clinic):
    manager = clinic.user("manager")
    send_again = manager.submit("/upload", upload=send(manager, table("lb"))[1], apply="yes")
    assert send_again.status_code == 303
    asked, key = send(manager, table("kg"))
    assert "3 of the 3 weights" in asked.text
    assert manager.submit("/upload", upload=key, apply="yes").status_code == 200
    assert clinic.person().summary.last_kg < 100
    manager.submit("/upload", upload=key, apply="yes", sure="yes")
    assert clinic.person().summary.last_kg == 198


def test_no_message_sends_a_manager_to_a_flag_or_a_file(clinic):
    manager = clinic.user("manager")
    for text in ("colour,size\nred,3", "member,patient,date,kg\n1,2,2025-01-06,80"):
        response, _ = send(manager, text)
        (message,) = re.findall(r'role="alert">([^<]*)', response.text)
        assert "column" in message
        assert not re.search("--|toml", message)


def test_data_that_fits_another_preset_is_pointed_out_and_can_go_to_that_program(clinic):
    manager = clinic.user("manager")
    text = "id,date,status\n" + "".join(f"p1,{on(day)},attended\n" for day in range(0, 36, 7))
    told, key = send(manager, text)
    assert "fits the group preset better than online. Choose its program" in told.text
    assert "preset better" not in manager.submit("/upload", upload=key, program="group").text
    manager.submit("/upload", upload=key, program="group", apply="yes")
    assert clinic.person().program == "group"
    assert "preset better" not in send(manager, text)[0].text


def test_a_question_cannot_be_skipped(clinic):
    manager = clinic.user("manager")
    asked, key = send(manager, "id,date,kg,To remove\np1,2025-01-06,80,y\np1,2025-01-07,81,")
    assert "Does the column “To remove” change" in asked.text
    assert manager.submit("/upload", upload=key, apply="yes", sure="yes").status_code == 200
    manager.submit("/upload", upload=key, apply="yes", **{"use:To remove": "deleted"})
    assert clinic.person().summary.weigh_ins == 1


def test_columns_are_mapped_and_remembered_and_the_import_is_undone(office):
    page = office.manager

    def choose(kg, who="007"):
        text = f"Karte,Wann,Masse,Handy,Schuhe\n{who},{on(days_ago(1))},{kg},5550100,41\n"
        page.goto(f"{office.url}/upload")
        file = {"name": "w.csv", "mimeType": "text/csv", "buffer": text.encode()}
        page.locator("[type=file]").set_input_files(file)
        press(page, "Preview")

    choose(90)
    uses = {"Karte": "participant_id", "Wann": "date", "Masse": "weight_kg", "Handy": "phone"}
    for heading, use in uses.items():
        page.locator(f'[name="use:{heading}"]').select_option(use)
    press(page, "Preview")
    expect(page.locator("#preview")).to_contain_text("Not used: Schuhe")
    press(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("2 added")

    choose(89)
    expect(page.locator("#preview")).to_contain_text("90 kg")
    press(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("1 corrected")

    choose(89, "7")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    page.get_by_label("Is 7 the same person as 007?").select_option("007")
    press(page, "Continue")
    expect(page.locator("#preview")).to_contain_text("The rows of 7 go to 007.")
    press(page, "Import")
    expect(page.get_by_role("status")).to_contain_text("2 duplicate")

    page.goto(f"{office.url}/upload")
    for removed in (0, 0, 1):
        page.locator("#imports summary").first.click()
        press(page, "Undo this import")
        expect(page.get_by_role("status")).to_contain_text(f"Removed: {removed}")
    page.goto(office.url)
    expect(page.get_by_text("There are no participants yet")).to_be_visible()
