import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support import Study, cli, read_rows

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def page_of(study, **config):
    cli("run", study.save(**config), "--out", "out")
    return Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_the_page_needs_nothing_else_and_keeps_labels_as_text(tmp_path):
    study = Study(tmp_path, classes=("<b>", "$\\x$ & <i>")).add_column("patient", lambda index: f'"><u>{index // 2}')
    page_of(study, statistics={}, operators=["lbp", "elbp"])
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page(
            viewport={"width": 360, "height": 700}
        )
        requests, address = [], Path("out/report.html").resolve().as_uri()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert page.locator("b, i, u, script").count() == 0 and "<b>" in page.inner_text("body")
        assert '"><u>' in page.text_content("body") and '"><u>' not in page.inner_text("body")
        assert page.evaluate("document.images.length > 2 && [...document.images].every(image => image.naturalWidth)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.set_viewport_size({"width": 1280, "height": 800})
        assert page.evaluate("document.querySelector('.answers').getBoundingClientRect().bottom") < 800
        assert page.evaluate("[...document.querySelectorAll('nav a')].every(link => document.querySelector(link.hash))")
        page.emulate_media(media="print")
        assert '"><u>' in page.inner_text("body")


def test_the_page_leads_with_every_sound_estimate_and_no_optimistic_one(study):
    protocols = [{"type": kind, "mode": ["outer", "inner"]} for kind in ("loocv", "lopo")]
    lead, rest = page_of(study, operators=["rank", "lbp"], protocols=protocols, statistics={}).split("<nav")
    assert lead.index("rank has a balanced accuracy") < lead.index("lbp has a balanced accuracy")
    assert lead.count("95% interval") == 2 and "LOOCV" not in lead and "Report them all" in rest
    assert "Patient leakage" in rest and "Selection overfit" in rest and "leave-one-patient-out" in rest


def test_a_run_with_only_optimistic_estimates_says_so_first(study):
    page = page_of(study, protocols="loocv")
    assert "none should be reported" in page and "Estimates to report" not in page


def test_an_anonymous_page_has_no_image_file_name_or_patient(study):
    study.add_column("patient", lambda index: f"Surname-{index // 2}").rows[1]["patient"] = "SURNAME-0"
    traces = ("image/jpeg", "surname-", "images/p", str(study.folder).lower())
    page = page_of(study).lower()
    assert all(trace in page for trace in traces)
    page = page_of(study, report={"anonymous": True}).lower()
    assert not any(trace in page for trace in traces)


def test_the_test_set_has_its_own_figures_and_claims(study):
    page = page_of(study.with_split(), operators=["lbp", "rank"])
    for scope in ("on the test set", "in cross-validation (LOPO, inner by patient)"):
        assert f"ROC curves {scope}" in page and f"Confusion matrix of rank {scope}" in page
        assert f"missed most often {scope}" in page
    assert page.index("ROC curves on the test set") < page.index("ROC curves in cross-validation")


def test_balanced_votes_are_optimistic_under_cross_validation_only(study):
    classifiers = ["knn", {"name": "counted", "votes": "balanced"}]
    page = page_of(study.with_split(), classifier=classifiers, statistics={"controls": False})
    rows = {(row["classifier"], row["protocol"]): row for row in read_rows("out/results.csv")}
    assert [key for key, row in rows.items() if row["optimistic"]] == [("counted", "lopo")]
    assert rows["knn", "lopo"]["auc_low"] and not rows["counted", "lopo"]["auc_low"]
    assert page.count("lbp + counted has a balanced accuracy") == 1


def test_a_score_far_below_chance_is_explained(study):
    for row in study.with_split().rows[24:]:
        row["label"] = "well" if row["label"] == "sick" else "sick"
    assert "far below chance on the test set" in page_of(study)
