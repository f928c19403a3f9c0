"""A results folder holds the old results or the new ones, and whatever else was in it."""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest
from studies import command, table

from hazardlab import analysis
from hazardlab.analysis.publishing import swapping
from hazardlab.analysis.publishing.folder import publishing
from hazardlab.protocols import replacing
from hazardlab.protocols.errors import UserError

OLD = {"fits.csv": "old", "report.html": "old", "figures/a.png": "old", "tables/deep/b.csv": "old"}
NEW = {"fits.csv": "new", "effects.csv": "new", "figures/a.png": "new", "plots/c.png": "new"}
OTHERS = {"notes.txt": "mine", "figures/mine.png": "mine", "cache/fit.npz": "kept"}
STEPS = ("replace", "rename", "link", "symlink", "unlink", "mkdir", "rmdir")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(out, files, command="fit"):
    with publishing(out, command) as draft:
        write(draft.folder, files)
        draft.about["run"] = files["fits.csv"]


def seen(out):
    """The contents of every visible file, apart from archived results."""
    names = [name for name in swapping.files_in(out) if not name.startswith((".", "previous-"))]
    files = {name: (out / name).read_text() for name in names}
    if "provenance.json" in files:
        files["provenance.json"] = json.loads(files["provenance.json"]).get("run")
    return files


def whole(files):
    return OTHERS | files | ({"provenance.json": files["fits.csv"]} if files else {})


def prepared(out, files):
    write(out, OTHERS)
    if files:
        publish(out, files)
    return out


def strike_at(step, strike, patch):
    """Calls `strike` in place of one call to the file system."""
    calls = itertools.count()

    def counted(real):
        return lambda *given, **named: strike() if next(calls) == step else real(*given, **named)

    for name in STEPS:
        patch.setattr(os, name, counted(getattr(os, name)))


def is_tidy(out):
    return not (out / swapping.WORKSPACE).exists() and not any(path.is_symlink() for path in out.rglob("*"))


@pytest.fixture(params=[True, False], ids=["links", "no links"])
def links(request, monkeypatch):
    if request.param and not swapping.TRY_LINKS:
        pytest.skip("links are not used on this system")
    monkeypatch.setattr(swapping, "TRY_LINKS", request.param)
    monkeypatch.setattr(replacing, "PAUSES_S", (0, 0))
    return request.param


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks a process to kill")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("before", [OLD, {}], ids=["replacing", "first"])
def test_a_kill_at_any_step_leaves_the_old_results_or_the_new(tmp_path, monkeypatch, links, before):
    outcomes = set()
    for step in itertools.count():
        out = prepared(tmp_path / str(step), before)
        child = os.fork()
        if not child:
            try:
                strike_at(step, lambda: os._exit(9), monkeypatch)
                os.chdir(out)
                publish(Path(), NEW)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        after = seen(out)
        if after not in (whole(before), whole(NEW)):
            assert not links
            assert after.items() <= whole(before).items() or after.items() <= whole(NEW).items()
            assert after.items() >= OTHERS.items() and "provenance.json" not in after
        with pytest.raises(ZeroDivisionError), publishing(out, "fit"):
            _ = 1 / 0
        assert seen(out) in (whole(before), whole(NEW)) and is_tidy(out)
        outcomes.add(seen(out) == whole(NEW))
        if status == 0:
            break
    assert step > 20 and outcomes == {True, False}


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_ctrl_c_or_a_failing_disk_at_any_step_mixes_nothing(tmp_path, monkeypatch, links, error):
    struck = []

    def strike():
        struck.append(True)
        raise error

    for step in itertools.count():
        out = prepared(tmp_path / str(step), OLD)
        with monkeypatch.context() as patch:
            strike_at(step, strike, patch)
            try:
                publish(out, NEW)
            except (error, UserError):
                assert len(struck) > step
        assert seen(out) in (whole(OLD), whole(NEW))
        if len(struck) == step:
            break
    assert step > 30 and seen(out) == whole(NEW) and is_tidy(out)


@pytest.mark.parametrize("held", [*OLD, "provenance.json"])
def test_a_file_that_another_program_holds_keeps_all_the_old_results(tmp_path, monkeypatch, links, held):
    out, replace = prepared(tmp_path, OLD), os.replace

    def as_on_windows(source, target):
        if out / held in (Path(source), Path(target)):
            raise PermissionError(13, "in use", str(source), None, str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    with pytest.raises(UserError, match=f"{Path(held).name} cannot be replaced.*close it"):
        publish(out, NEW)
    assert seen(out) == whole(OLD) and is_tidy(out)


def test_a_scanner_that_holds_a_file_briefly_is_waited_for(tmp_path, monkeypatch):
    refusals, replace = [PermissionError, PermissionError], os.replace

    def scanned(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", scanned)
    with replacing.replacing(tmp_path / "a") as partial:
        partial.write_text("whole")
    assert seen(tmp_path) == {"a": "whole"} and not refusals


def test_results_with_a_file_that_is_not_rewritten_are_archived_whole(tmp_path):
    publish(prepared(tmp_path, OLD), OLD)
    assert not list(tmp_path.glob("previous-*"))
    for files in (NEW, OLD, NEW):
        publish(tmp_path, files)
    archives = [seen(archive) | OTHERS for archive in sorted(tmp_path.glob("previous-*"))]
    assert archives == [whole(OLD), whole(NEW), whole(OLD)] and seen(tmp_path) == whole(NEW)


def test_a_second_command_is_refused_while_the_first_runs(tmp_path):
    with publishing(tmp_path, "fit") as draft:
        write(draft.folder, NEW)
        with pytest.raises(UserError, match="Another hazardlab command"):
            publish(tmp_path, OLD)
    assert seen(tmp_path)["fits.csv"] == "new"


@pytest.mark.parametrize(
    ("theirs", "message"),
    [
        ({"provenance.json": '{"tool": "hazardlab"}'}, "provenance.json would be overwritten, and is not"),
        ({"effects.csv": "mine"}, "effects.csv would be overwritten, and is not"),
        ({"plots/c.png": "mine"}, "c.png would be overwritten, and is not"),
        ({"plots": "mine"}, "plots is in the way"),
        ({"fits.csv": "annotated"}, "fits.csv would be overwritten, and has been edited"),
        ({"report.html": "annotated"}, "report.html would be overwritten, and has been edited"),
    ],
)
def test_a_users_file_is_never_replaced(tmp_path, theirs, message):
    write(prepared(tmp_path, OLD), theirs)
    before = seen(tmp_path)
    with pytest.raises(UserError, match=message):
        publish(tmp_path, NEW)
    assert seen(tmp_path) == before


def test_a_record_cannot_name_files_outside_its_folder(tmp_path):
    outputs = {"../mine.csv": None, str(tmp_path / "mine.csv"): None}
    record = json.dumps({"hazardlab_command": "fit", "outputs": outputs})
    write(tmp_path, {"mine.csv": "mine", "out/provenance.json": record})
    publish(tmp_path / "out", NEW)
    assert (tmp_path / "mine.csv").read_text() == "mine"


def test_results_of_the_first_release_are_recognised(tmp_path):
    record = {"versions": {"hazardlab": "0.1.0+abc"}, "failures": []}
    listed = {".report-files": "report.html\nfigures/a.png\ntables/deep/b.csv\n", "trials.csv": "old"}
    write(tmp_path / "fit", OTHERS | OLD | listed | {"provenance.json": json.dumps(record)})
    publish(tmp_path / "fit", NEW)
    assert seen(tmp_path / "fit") == whole(NEW)
    write(tmp_path / "recover", {"fits.csv": "old", "provenance.json": json.dumps(record | {"protocol": {}})})
    with pytest.raises(UserError, match="hazardlab recover"):
        publish(tmp_path / "recover", NEW)
    publish(tmp_path / "recover", NEW, "recover")


def test_the_commands_keep_to_their_own_results(tmp_path):
    trials, out = table(trials=200), tmp_path / "out"
    analysis.fit(trials, "memoryless", out=out)
    fitted = seen_bytes(out)
    with pytest.raises(UserError, match="holds the results of `hazardlab fit`"):
        analysis.recover("triangles-short", "memoryless", participants=3, sessions=1, out=out)
    with pytest.raises(UserError, match="is an input"):
        analysis.fit(out / "trials.csv", "memoryless", out=out)
    done = command("demo", "--out", out)
    assert (done.returncode, "Choose another --out" in done.stderr) == (1, True)
    assert seen_bytes(out) == fitted
    shutil.copy(out / "fits.csv", out / "report.html")
    with pytest.raises(UserError, match=r"report\.html would be overwritten"):
        analysis.analyze(trials, "memoryless", out=out)


@pytest.mark.parametrize(
    "change",
    [
        lambda trials: {"sources": trials.assign(pupil=trials["pupil"] + 1)},
        lambda trials: {"sources": trials.assign(empty=float("nan"))},
        lambda trials: {"sources": trials[trials["participant"] == "p2"]},
        lambda trials: {"models": ["fixed", "memoryless"]},
        lambda trials: {"fix": {"lapse": 0.1}},
    ],
)
def test_trials_csv_is_taken_over_only_if_nothing_in_it_changes(tmp_path, monkeypatch, change):
    trials = table(values=[{}, {}], trials=100).assign(pupil=range(200))
    same = {"sources": trials, "models": ["memoryless", "fixed"], "jobs": 1}
    analysis.fit(**same, out=tmp_path / "out")
    first = (tmp_path / "out/trials.csv").read_bytes()
    with monkeypatch.context() as patched:
        patched.delattr("hazardlab.analysis.output._write_trials")
        analysis.fit(**same, out=tmp_path / "out")
    assert (tmp_path / "out/trials.csv").read_bytes() == first
    (tmp_path / "out/trials.csv").unlink()
    analysis.fit(**same, out=tmp_path / "out")
    assert (tmp_path / "out/trials.csv").read_bytes() == first

    for out in ("out", "fresh"):
        analysis.fit(**same | change(trials), out=tmp_path / out)
    assert first != (tmp_path / "out/trials.csv").read_bytes() == (tmp_path / "fresh/trials.csv").read_bytes()


def seen_bytes(out):
    return {name: (out / name).read_bytes() for name in swapping.files_in(out)}
