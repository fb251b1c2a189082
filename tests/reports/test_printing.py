"""Reports in real Chromium, on a laptop and at the width that paper leaves them."""

import shutil
from dataclasses import replace

from playwright.sync_api import sync_playwright

from streams.monitor.holdout import Assigned
from streams.monitor.participant import Alert
from tests.reports.support import source_of
from tests.reports.test_cdc import WEEKLY, member
from tests.support import on, starters
from trainers.options import Options
from trainers.reports.backtest import backtest_report
from trainers.reports.cdc import cdc_report
from trainers.reports.outreach import outreach_report
from trainers.reports.program import program_report
from trainers.reports.standards import Standards
from trainers.reports.trajectories import trajectory_report

A4_LESS_MARGINS = round((210 - 2 * 15) / 25.4 * 96)  # in pixels; Letter is wider
QUIET = ["--disable-background-networking", "--disable-component-update"]
CUT_OFF = """[document.documentElement, ...document.querySelectorAll(".table, .tiles div")]
    .filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText.slice(0, 80))"""


def test_nothing_is_cut_off_on_paper_or_on_a_laptop():
    events = [
        e
        for n in range(14)
        for e in member(
            f"{n}{'x' * 60}", WEEKLY[: 16 if n % 2 else 3], n / 2, group=f"{n % 3}" * 80
        )
    ]
    source = replace(source_of(events), lived=True)
    source.participants[0].alerts = [Alert("a", "silent", on(30), on(30), "", on(40))]
    for n, each in enumerate(source.participants):
        each.assigned = Assigned("holdout" if n % 3 else "outreach", on(0), 50, "y" * 60)
    reports = [
        program_report(source, Options()),
        cdc_report(source, Standards()),
        outreach_report(source),
        trajectory_report(source),
        backtest_report(source, starters(), Options()),
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        for report in reports:
            page.set_content(report.html())
            assert page.locator("table").count() > 1
            for media, width in (("print", A4_LESS_MARGINS), ("screen", 1024)):
                page.emulate_media(media=media)
                page.set_viewport_size({"width": width, "height": 1000})
                assert page.evaluate(CUT_OFF) == [], media
