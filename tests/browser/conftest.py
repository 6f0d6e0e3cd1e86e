"""The demo's office in a real Home Assistant, and Chromium logged in to it."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from scripts.office_demo import OFFICE
from scripts.real_hass import running

PATIENCE_MS = 45_000
DESKTOP = {"width": 1280, "height": 900}
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
async def office(tmp_path_factory):
    folder = shutil.copytree(OFFICE, tmp_path_factory.mktemp("home") / "office")
    shutil.copy(Path(__file__).with_name("annex.yaml"), folder)
    configuration = folder / "configuration.yaml"
    with_annex = "  packages:\n    annex: !include annex.yaml\n"
    configuration.write_text(
        configuration.read_text().replace("  packages:\n", with_annex)
    )
    async with running(folder) as instance:
        yield instance
        # One automation of `tests/fixable` is there not to load.
        assert [c for c in instance.complaints() if "'Refused step'" not in c] == []


async def offline_context(browser, office):
    context = await browser.new_context(viewport=DESKTOP, service_workers="block")
    context.set_default_timeout(PATIENCE_MS)
    # Home Assistant would fetch these from the internet.
    online = re.compile(rf"^(?!{re.escape(office.url)})|/api/brands/")
    await context.route(online, lambda route: route.fulfill(status=204))
    return context


@pytest.fixture(scope="session")
async def tab(office):
    """One tab for all the tests, since the frontend takes seconds to load."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        context = await offline_context(browser, office)
        page = await context.new_page()
        page.errors = []
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("console", lambda m: m.type == "error" and page.errors.append(m.text))
        await page.goto(f"{office.url}/house_rules")
        await page.locator("input[name=username]").fill(office.user)
        await page.locator("input[name=password]").fill(office.password)
        await page.keyboard.press("Enter")
        await page.locator("house-rules-now").wait_for()
        yield page
        await browser.close()


@pytest.fixture
async def page(tab):
    """Fails a test that leaves an error in the console, or markup from a name."""
    await tab.set_viewport_size(DESKTOP)
    yield tab
    errors, tab.errors[:] = [*tab.errors], []
    assert errors == []
    assert await tab.locator("house-rules-panel img").count() == 0
