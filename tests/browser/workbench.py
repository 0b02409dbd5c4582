"""Steps on the rating page."""

from playwright.sync_api import expect

expect.set_options(timeout=20_000)


def open_workbench(page, path):
    page.goto(path)
    expect(page.locator(".criterion.current")).to_be_visible()


def submit(page):
    """Press Ctrl+Enter and wait for what comes next."""
    url = page.get_attribute("#workbench", "data-draft-url")
    page.keyboard.press("Control+Enter")
    page.wait_for_selector(f'[data-draft-url="{url}"]', state="detached")
