import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)  # before `-m` deselects
def pytest_collection_modifyitems(items):
    for item in items:
        if "open_desk" in item.fixturenames:
            item.add_marker("rig")


def pytest_runtest_setup(item):
    if item.get_closest_marker("rig") and sys.version_info >= (3, 12):
        pytest.skip("runs in the rig environment: see CONTRIBUTING.md")


@pytest.fixture(scope="session")
def human_data():
    """Finds a published data set in shared/data beside the checkout, and skips the test without it."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"{name} is other people's data and is not part of the project")
        return path

    return find
