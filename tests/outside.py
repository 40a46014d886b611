"""What some tests need from outside the project. Each function skips its test if that is absent."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def python_of(environment):
    """The interpreter of one of the side environments listed in tests/environments."""
    path = ROOT / ".envs" / environment / "bin" / "python"
    if not path.exists():
        pytest.skip(f"needs the {environment} environment: make .envs/{environment}")
    return path


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name} on PATH")


@contextmanager
def browser_page(**options):
    """A page in the system's Chromium, which fails the test on any script error."""
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    executable = program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=quiet)
        page = browser.new_page(**options)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        browser.close()
    assert not errors
