"""The page on paper, and its downloads when it is sent alone."""

import io
import re
import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from reports import browser
from studies import table

from hazardlab import analysis
from hazardlab.analysis.report.page import Section, format_cell, write_page
from hazardlab.analysis.words import format_setting, rounded

A4_WIDTH_PT, MARGIN_PT = 595.3, 42.5
LABELS = [f"5f{index}e9c0b7a31d4e6f8a2b9c{index}d" for index in range(5)]  # as long as Prolific's


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    trials = table(values=[{"choice_noise": 0.5}] * len(LABELS), trials=150)
    trials["participant"] = trials["participant"].map(lambda label: LABELS[int(label[1:]) - 1])
    output_directory = tmp_path_factory.mktemp("page")
    return analysis.analyze(
        trials.drop(columns="hazard"), ["fixed", "memoryless"], out=output_directory, jobs=1
    )


@pytest.fixture(scope="module")
def visit():
    with browser() as visit:
        yield visit


def run_poppler(*command):
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout


def print_and_check_tables(page, pdf_path):
    """Prints to A4 and finds every table row, whole and in order. Returns the text without whitespace."""
    page.pdf(path=pdf_path, format="A4")
    text = re.sub(r"\s", "", run_poppler("pdftotext", "-raw", pdf_path, "-"))
    rows = page.locator("tr").all_text_contents()
    assert rows and not [row for row in rows if re.sub(r"\s", "", row) not in text]
    boxes = run_poppler("pdftotext", "-bbox", pdf_path, "-")
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) <= A4_WIDTH_PT - MARGIN_PT + 1
    return text


def test_the_report_prints_every_column_and_every_participant(report, visit, tmp_path):
    page, pdf_path = visit(report.path), tmp_path / "report.pdf"
    assert page.locator("details:not([open])").count() > 0
    text = print_and_check_tables(page, pdf_path)
    assert all(f"{label}:bestmodel" in text for label in LABELS) and "Download" not in text
    images = re.findall(r"(?m)^ *\d+ +\d+ image ", run_poppler("pdfimages", "-list", pdf_path))
    assert len(images) == page.locator("img").count() > len(LABELS)


def write_table_page(directory, rows, file=""):
    write_page(directory / "report.html", [Section("Wide", tables=[rows], file=file)], {}, [], {})
    return directory / "report.html"


def test_a_wide_and_long_table_prints_whole(visit, tmp_path):
    numbers = np.random.default_rng(0).normal(0, 1000, (90, 14))
    rows = pd.DataFrame(numbers, columns=[f"Hyperparameter {index}" for index in range(14)])
    rows = rows.assign(Label="w" * 80, p=0.0078)
    text = print_and_check_tables(visit(write_table_page(tmp_path, rows)), tmp_path / "report.pdf")
    assert text.count("w0.0078") == len(rows)


def download(page, link):
    with page.expect_download() as pending:
        link.dispatch_event("click")
    return pending.value.suggested_filename, pending.value.path().read_bytes()


def test_every_figure_and_table_downloads_from_the_page_alone(report, visit, tmp_path):
    page, output_directory = visit(shutil.copy(report.path, tmp_path / "report.html")), report.path.parent
    files = {}
    for link in page.locator("a[download]").all():
        files.update([download(page, link)])
        page.wait_for_timeout(110)  # Chromium drops downloads beyond 10 a second
    expected = {"fits.csv": output_directory / "fits.csv"}
    expected |= {
        path.name: path
        for pattern in ("tables/*", "figures/*.pdf")
        for path in output_directory.glob(pattern)
    }
    expected |= {f"plotted_{path.name}": path for path in output_directory.glob("figures/*.csv")}
    assert len(expected) >= 10 and all(files[name] == path.read_bytes() for name, path in expected.items())
    for path in output_directory.rglob("*.png"):
        with Image.open(path) as original, Image.open(io.BytesIO(files[path.name])) as downloaded:
            assert downloaded.size == original.reduce(2).size
    assert sum(name.endswith("_table.csv") for name in files) == page.locator("table").count()
    assert pd.read_csv(io.BytesIO(files["participants_table.csv"]))["Participant"].tolist() == LABELS


def test_a_large_table_downloads_as_a_zip_archive(visit, tmp_path):
    rows = pd.DataFrame({"value": np.random.default_rng(0).random(300_000)})
    rows.to_csv(tmp_path / "large.csv")
    page = visit(write_table_page(tmp_path, pd.DataFrame({"Label": ["=1+1"]}), "large.csv"))
    (name, content), (_, displayed) = (download(page, link) for link in page.locator("a[download]").all())
    assert name == "large.zip"
    assert zipfile.ZipFile(io.BytesIO(content)).read("large.csv") == (tmp_path / "large.csv").read_bytes()
    assert displayed.decode("utf-8-sig").split() == ["Label", "'=1+1"]


def test_plotted_values_belong_to_the_participant_that_they_name(report):
    def read_plotted(name, query):
        plotted = pd.read_csv(report.path.parent / "figures" / f"{name}.csv").query(query)
        return plotted.dropna(subset="participant").set_index("participant")

    fits = report.results.fits.set_index(["model", "participant"])
    reference = report.tables["model_comparison"]["reference"].iloc[0]
    (other,) = {"fixed", "memoryless"} - {reference}
    differences = fits.loc[other, "bic"] - fits.loc[reference, "bic"]
    assert read_plotted("model_comparison", "panel == 1")["x"].to_dict() == pytest.approx(
        differences.to_dict()
    )
    accuracy = 100 * report.tables["data_quality"].set_index("participant")["accuracy"]
    plotted = read_plotted("data_quality", "panel == 1 and colour != '#000000'")
    assert plotted["y"].to_dict() == pytest.approx(accuracy.to_dict())
    plotted = read_plotted("parameter_estimates", "panel == 1 and mark == 'point'")
    assert plotted["y"].to_dict() == pytest.approx(
        fits.loc["fixed", report.results.models["fixed"].parameters[0].name].to_dict()
    )


def test_numbers_of_one_kind_have_one_precision():
    assert [format_cell(value, "BIC minus that of delta") for value in (0.0, 0.07, -19.52, 1234.56)] == [
        "0.0",
        "0.1",
        "−19.5",
        "1,234.6",
    ]
    assert [rounded(value) for value in (0.9451, 0.46, 0.00316228, 9.999)] == [
        "0.95",
        "0.46",
        "0.0032",
        "10.0",
    ]
    assert [format_setting(value) for value in (0.125, 0.00316228, 1250, 1e-6)] == [
        "0.125",
        "0.0032",
        "1,250",
        "0.000001",
    ]
