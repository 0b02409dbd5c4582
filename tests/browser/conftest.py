"""Drives the pages in the Chromium on PATH."""

import os
import shutil

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import sync_playwright

from tests.browser.accessibility import Axe

# The shell comes first: a whole browser draws its own toolbar for every test, and costs three times as much.
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Browser tests need Chromium on PATH.")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        # Playwright keeps an event loop in this thread, which Django would take for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield playwright.chromium.launch(executable_path=program, args=NO_GPU)


@pytest.fixture
def page(browser, live_server, transactional_db):
    """A tab at 1280 px. A script error or a breach of the content security policy fails the test."""
    context = browser.new_context(base_url=live_server.url, viewport={"width": 1280, "height": 800})
    context.set_default_timeout(20_000)
    tab = context.new_page()
    errors = []
    tab.on("pageerror", lambda error: errors.append(str(error)))
    tab.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield tab
    context.close()
    assert errors == []


@pytest.fixture
def sign_in(page, live_server):
    def as_user(user):
        client = Client()
        client.force_login(user)
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies([{"name": name, "value": client.cookies[name].value, "url": live_server.url}])

    return as_user


@pytest.fixture(scope="session")
def axe():
    return Axe()


@pytest.fixture
def violations(page, axe):
    return lambda: axe.violations(page)


@pytest.fixture
def assert_accessible(violations):
    def check():
        assert violations() == []

    return check
