"""The Report tab, and the files that it gives."""

import csv
from pathlib import Path

import pytest
from playwright.async_api import expect

PROBE = "The probe reads low"


@pytest.fixture
async def view(page, office):
    """The tab, once the probe has been too high and been acknowledged."""

    async def probe(value):
        await office.client.call(
            "input_text.set_value", "input_text.probe", value=value
        )

    await probe("77")
    await office.client.call("house_rules.acknowledge", policy="probe")
    await probe("1")
    views = page.get_by_role("navigation", name="Views")
    await views.get_by_role("link", name="Report").click()
    yield page.locator("house-rules-report")
    await views.get_by_role("link", name="Now").click()


async def test_a_day_leads_to_its_episodes_and_their_plots(page, view):
    card = view.get_by_role("region", name=PROBE)
    await expect(card).to_contain_text("Broken for")
    await expect(card).to_contain_text("Acknowledged by")
    await expect(card.locator("button.day")).to_have_count(7)
    await card.get_by_role("button", name="broken for").last.click()
    await expect(
        card.get_by_role("img", name="Worst 77, limit 5").first
    ).to_be_visible()

    await view.get_by_role("button", name="30 days").click()
    await expect(card.locator("button.day")).to_have_count(30)
    await page.set_viewport_size({"width": 360, "height": 740})
    await expect(view).to_be_visible()
    assert await view.evaluate("view => view.scrollWidth <= view.clientWidth")

    await view.get_by_role("button", name="Last quarter").click()
    await expect(card).to_contain_text("Not checked in this period")
    await view.get_by_role("button", name="7 days").click()


async def test_the_downloads(page, view):
    async def download(name):
        async with page.expect_download() as started:
            await view.get_by_role("button", name=name, exact=True).click()
        return Path(await (await started.value).path()).read_text("utf-8-sig")  # noqa: ASYNC240

    rows = csv.DictReader((await download("Episodes as CSV")).splitlines())
    assert (PROBE, "77.0") in [(row["name"], row["worst_value"]) for row in rows]

    html = await download("Page")
    other = await page.context.new_page()
    await other.set_content(html)
    await expect(other.get_by_role("heading", name="<img src=x")).to_be_visible()
    await expect(other.locator("img")).to_have_count(0)
    await other.close()
