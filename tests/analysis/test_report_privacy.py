import base64
import re

from populations import simulate

from hazardlab import analysis


def test_the_page_embeds_no_participant_variable_that_no_formula_uses(tmp_path):
    trials, _ = simulate("memoryless", {}, 6, 100, seed=1, drugs=("none",))
    trials = trials.assign(
        email=trials["participant"] + "@example.org", model="private-" + trials["participant"]
    )
    report = analysis.analyze(trials, "memoryless", formulas="lapse ~ group", out=tmp_path, jobs=1)
    page = report.path.read_text(encoding="utf-8")
    embedded = [base64.b64decode(text) for text in re.findall(r"data:text/csv[^,]*base64,([^\"]+)", page)]
    assert "@example.org" in (tmp_path / "fits.csv").read_text(encoding="utf-8")
    assert any(
        b"log_likelihood" in file and b"memoryless" in file and b"patient" in file for file in embedded
    )
    assert not [file for file in (page.encode(), *embedded) if b"@example.org" in file or b"private-" in file]
