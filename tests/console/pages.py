"""Working the web console as an operator does."""

from tests.console.prompts import until


def screen(page):
    return page.locator("body").get_attribute("data-screen")


def reach(page, *kinds):
    until(lambda: screen(page) in kinds)


def armed(page):
    until(page.locator("[data-guarded]:enabled").count)


def confirm(page, kind):
    reach(page, kind)
    armed(page)
    page.keyboard.press("Enter")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def sees(page, text):
    until(page.get_by_text(text).locator("visible=true").count)


def finish(page):
    """Lets the last verdict stand, and closes the console without opening the report."""
    confirm(page, "review")
    sees(page, "Open the report")
    press(page, "q")
