"""The HTML report in a real browser."""

import json

import pytest
from browser import CHROMIUM, Browser
from project import ROOT

STORED = ROOT / "tests/gate/report/format_1.json"
OPEN_ALL = "document.querySelectorAll('details').forEach((part) => (part.open = true))"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    assert CHROMIUM, "these tests need chromium on PATH"
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


def page_of(project, report=None):
    project.write({"report.json": report or STORED.read_text()})
    result = project.run("report", "report.json", "--html", "report.html")
    assert result.code == 0, result
    return project.path / "report.html"


def answer(browser, form):
    return browser.evaluate(f"[...document.querySelectorAll('#{form} output')].map((o) => o.value)")


def brightness(browser):
    colour = browser.evaluate("getComputedStyle(document.body).backgroundColor")
    return int(colour.removeprefix("rgb(").split(",")[0])


@pytest.mark.parametrize("width", [320, 800, 1200])
@pytest.mark.parametrize("theme", ["light", "dark"])
def test_it_fits_the_screen_follows_the_theme_and_loads_nothing(browser, project, width, theme):
    page = page_of(project)
    browser.open(page, width, theme)
    browser.evaluate(OPEN_ALL)
    browser.screenshot(page.with_suffix(".png"))
    assert browser.evaluate("document.documentElement.scrollWidth") == width
    assert (brightness(browser) > 128) == (theme == "light")
    browser.evaluate("document.getElementById('theme').click()")
    assert (brightness(browser) > 128) == (theme == "dark")
    requests = {sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")}
    assert requests - {"data:,"} == {page.as_uri()}
    assert browser.seen("Runtime.exceptionThrown") + browser.seen("Log.entryAdded") == []


def test_each_interval_lies_where_its_verdict_says(browser, project):
    browser.open(page_of(project))

    def ends(verdict, mark):
        box = f"document.querySelector('.cell.{verdict} .plot .{mark}').getBoundingClientRect()"
        return browser.evaluate(f"[{box}.left, {box}.right]")

    left, right = ends("same", "band")
    assert ends("slower", "interval")[1] < left
    assert ends("faster", "interval")[0] > right
    assert left <= ends("same", "interval")[0] < ends("same", "interval")[1] <= right
    assert ends("undecided", "interval")[0] < left < ends("undecided", "interval")[1]


def test_the_what_if_calculator(browser, project):
    browser.open(page_of(project))
    assert answer(browser, "what-if")[0] == "2.50x end to end"
    browser.type("#what-if [name=share]", "37.62")
    assert answer(browser, "what-if") == [
        "1.43x end to end",
        "Even if it were free, no more than 1.60x.",
    ]
    browser.type("#what-if [name=share]", "140")
    assert "at most 100" in answer(browser, "what-if")[1]


def test_the_cost_calculator_agrees_with_the_command(browser, project):
    browser.open(page_of(project))
    assert "€500 a year (€432 to €543)" in project.run("cost", "--report", STORED).stdout
    assert answer(browser, "cost")[0] == "Saves €500 a year"
    assert "From €432 to €543" in answer(browser, "cost")[1]

    browser.type("#cost [name=speedup]", "3.38")
    assert answer(browser, "cost") == ["Saves €2,817 a year", "A call costs 29.6% of before."]

    # The reader's own spend outlasts the choice of another cell.
    browser.type("#cost [name=spend]", "1000")
    browser.evaluate("""{
        const picker = document.querySelector('#cost select');
        picker.selectedIndex = 1;
        picker.dispatchEvent(new Event('input', {bubbles: true}));
    }""")
    assert answer(browser, "cost")[0] == "Adds €100 a year"


def test_the_calculators_work_where_nothing_was_measured(browser, project):
    bare = {"format_version": 1, "verdict": "pass", "seed": 1, "failures": [], "cells": []}
    browser.open(page_of(project, json.dumps(bare)))
    browser.type("#cost [name=speedup]", "3.38")
    assert answer(browser, "cost")[0] == "Saves $2,817"


def test_long_names_and_markup_stay_text_on_a_phone(browser, project):
    name = "</option></select><b id=stray>" + "w" * 300
    browser.open(page_of(project, STORED.read_text().replace("attention", name)), width=320)
    browser.evaluate(OPEN_ALL)
    assert browser.evaluate("document.getElementById('stray')") is None
    assert name in browser.evaluate("document.querySelector('h1').textContent")
    assert browser.evaluate("document.documentElement.scrollWidth") == 320
