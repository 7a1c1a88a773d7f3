"""What a person does on the web page."""

from playwright.sync_api import expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def in_sheet(page, name):
    return button(page.get_by_role("dialog"), name)


def composer(page):
    return page.get_by_label("Message", exact=True)


def send(page, text, how="#queue"):
    expect(page.get_by_role("dialog")).to_have_count(0)
    composer(page).fill(text)
    page.locator(how).click()
    expect(composer(page)).to_have_value("")


def switch_to(page, name):
    page.get_by_label("All sessions").click()
    page.locator("#sessions a", has=page.get_by_text(name, exact=True)).click()
    expect(page.locator("#name")).to_have_text(name)


def card(page, text):
    """Once it shows `text`, and has shown for long enough to take a tap."""
    found = page.get_by_role("region", name="Dialog")
    expect(found).to_contain_text(text)
    expect(found.locator(".controls")).not_to_have_attribute("aria-disabled", "true")
    return found


def entry(page, text):
    return page.locator("#transcript > li", has_text=text).last


def act_on(page, text, action):
    entry(page, text).get_by_label("Actions for this message").click()
    in_sheet(page, action).click()


def hold(page, pattern):
    """Keeps such requests on their way, until the function that this returns is called."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def release():
        while not held:
            page.wait_for_timeout(20)
        with page.expect_response(pattern):
            held[0].continue_()

    return release
