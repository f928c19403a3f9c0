"""Writes requirements.txt: the latest release of each library that has wheels, for every system and Python.

Needs uv on PATH. Each target is resolved separately, because a universal resolution would apply
PsychoPy's upper bounds to every Python, and would not check that each system has wheels.
"""

import os
import subprocess
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
HEADER = "# Every extra, pinned by .ci/pin_requirements.py. `.ci/resolve-installs` checks the pins.\n"
RIG_PYTHON = "3.11"
PYTHONS = (RIG_PYTHON, "3.12", "3.13", "3.14", "3.15")
LINUX, WINDOWS = "x86_64-manylinux_2_34", "x86_64-pc-windows-msvc"
ARM_MAC, INTEL_MAC = "aarch64-apple-darwin", "x86_64-apple-darwin"
SYSTEMS = (LINUX, WINDOWS, ARM_MAC, INTEL_MAC)
UNSUPPORTED_TARGETS = {(INTEL_MAC, "3.14"), (INTEL_MAC, "3.15")}  # Numba has no wheels
SYSTEM_MARKERS = {
    SYSTEMS: "",
    (LINUX, WINDOWS, ARM_MAC): "(sys_platform != 'darwin' or platform_machine != 'x86_64')",
    (LINUX, ARM_MAC, INTEL_MAC): "sys_platform != 'win32'",
    (LINUX, WINDOWS): "sys_platform != 'darwin'",
    (ARM_MAC, INTEL_MAC): "sys_platform == 'darwin'",
    (LINUX,): "sys_platform == 'linux'",
    (WINDOWS,): "sys_platform == 'win32'",
    (ARM_MAC,): "sys_platform == 'darwin' and platform_machine == 'arm64'",
    (INTEL_MAC,): "sys_platform == 'darwin' and platform_machine == 'x86_64'",
}


def resolve_pins(system, python):
    extras = ["web", "cluster", "test", "lint", *(["lab"] if python == RIG_PYTHON else [])]
    command = f"""uv pip compile -q pyproject.toml --no-header --no-annotate
        --python-platform {system} --python-version {python}
        --only-binary :all: --no-binary esprima --no-binary pyparallel""".split()
    command += [f"--extra={extra}" for extra in extras]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True).split()


def format_python_marker(pythons):
    first, last = pythons[0], pythons[-1]
    assert tuple(pythons) == PYTHONS[PYTHONS.index(first) : PYTHONS.index(last) + 1], pythons
    if first == last != PYTHONS[-1]:
        return f"python_version == '{first}'"
    bounds = [f"python_version >= '{first}'"] if first != PYTHONS[0] else []
    bounds += [f"python_version <= '{last}'"] if last != PYTHONS[-1] else []
    return " and ".join(bounds)


def select_targets(systems, targets):
    """The (system, python) pairs in `targets` at each Python for which it has all of `systems`."""
    rows = [{(system, python) for system in systems} - UNSUPPORTED_TARGETS for python in PYTHONS]
    return {pair for row in rows if row <= targets for pair in row}


def format_markers(targets):
    """Yields disjoint environment markers that together select the (system, python) pairs in `targets`."""
    while targets:
        selections = {systems: select_targets(systems, targets) for systems in SYSTEM_MARKERS}
        systems, selected = max(selections.items(), key=lambda item: len(item[1]))
        python_marker = format_python_marker(sorted({python for _, python in selected}))
        yield " and ".join(filter(None, [python_marker, SYSTEM_MARKERS[systems]]))
        targets = targets - selected


def write_requirements():
    targets_by_pin = defaultdict(set)
    for target in {(system, python) for system in SYSTEMS for python in PYTHONS} - UNSUPPORTED_TARGETS:
        for pin in resolve_pins(*target):
            targets_by_pin[pin].add(target)
    lines = [
        f"{pin} ; {marker}\n" if marker else f"{pin}\n"
        for pin in sorted(targets_by_pin, key=lambda pin: pin.split("=="))
        for marker in format_markers(targets_by_pin[pin])
    ]
    (ROOT / "requirements.txt").write_text(HEADER + "".join(lines), encoding="utf-8")


write_requirements()
