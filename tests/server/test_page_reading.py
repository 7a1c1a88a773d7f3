"""Reading and getting around on the web page, on the real agents."""

import os
import signal

import pytest
from playwright.sync_api import expect

from support.browsing import act_on, button, card, composer, entry, send, switch_to
from support.serving import serving
from termdrive.testing.waiting import until

pytestmark = pytest.mark.linux

MARKUP = "<img src=x onerror=document.title='ran'><b>bold</b>"
CODE = f"def f():\n    return '{'wide ' * 60}'"
REPLY = (
    f"# Done\n\n| File | Lines |\n|---|--:|\n| a.py | 3 |\n\n```python\n{CODE}\n```\n\n{MARKUP}\n\n"
    "![a picture](http://pictures.test/a.png) [bad](javascript:alert(1)) and **strong**"
)


def test_a_reply_is_rendered_a_tool_is_folded_and_markup_stays_text(page, claude, model):
    model.on("report", f"[[bash seq 100]] [[say {REPLY}]]")
    claude.ask(f"report {MARKUP}", timeout=30, on_dialog=lambda dialog: "once")
    reply = entry(page, "Done")
    expect(reply.get_by_role("cell", name="3")).to_have_css("text-align", "right")
    expect(reply.locator("pre .k").first).to_have_text("def")
    expect(reply).to_contain_text(MARKUP)
    assert reply.locator("pre").inner_text().strip() == CODE
    assert reply.locator("pre").evaluate("pre => pre.scrollWidth > pre.clientWidth")
    assert page.locator("#conversation").evaluate("all => all.scrollWidth === all.clientWidth")
    expect(page.locator("#transcript img, .prose b, .user b")).to_have_count(0)
    expect(reply.get_by_role("link")).to_have_text(["Image: a picture"])
    tool = entry(page, "seq 100")
    tool.get_by_text("Bash").click()
    expect(tool.locator(".output pre:visible")).to_have_count(1)
    tool.get_by_text("88 more lines").click()
    expect(tool.locator(".output pre").last).to_contain_text("99\n100")
    act_on(page, "Done", "Copy")
    expect(page.get_by_text("The message is copied.")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == REPLY


def test_it_follows_at_the_end_and_else_keeps_the_place_through_a_gap(claude, tabs, line, model):
    def say(numbers):
        for n in numbers:
            claude.ask(f"turn {n}.", timeout=30)

    say(range(21))
    claude.ask("[[bash echo kept open]]", timeout=30, on_dialog=lambda dialog: "once")
    page = tabs()
    for text in ("[[hold]] [[lines 60]]", "queued", "[[say the very end]]"):
        send(page, text)
    model.release()
    expect(page.locator(".assistant").last).to_contain_text("the very end")
    expect(page.locator(".assistant").last).to_be_in_viewport()
    tool = page.locator("#transcript > .tool")
    tool.get_by_text("Bash").click()
    place = tool.bounding_box()
    line.cut()
    say(range(21, 43))
    line.mend()
    expect(entry(page, "turn 42.")).to_be_attached()
    assert tool.bounding_box() == pytest.approx(place, abs=1)
    expect(tool.locator(".output")).to_be_in_viewport()
    page.locator("#conversation").press("Home")
    expect(page.locator("#transcript > li")).to_have_count(len(claude.transcript()))
    act_on(page, "turn 1.", "Copy a link")
    expect(page.get_by_text("The link is copied.")).to_be_visible()
    linked = tabs(page.evaluate("navigator.clipboard.readText()").partition("#")[2])
    expect(linked.locator(".linked")).to_contain_text("turn 1.")
    expect(linked.locator(".linked")).to_be_in_viewport()


def test_the_address_outlives_reload_back_and_a_restart_in_many_tabs(page, box, tabs, line, claude):
    box.start(name="bare", runtime="sdk")
    composer(page).fill("not yet sent")
    page.get_by_role("link", name="Screen").click()
    expect(page.locator("#screen")).to_contain_text("Claude Code")
    assert page.locator("#screen span[style*=rgb]").count() > 0
    switch_to(page, "bare")
    page.goto(f"{line.url}/#session=bare&view=screen")
    expect(page.get_by_text("Nothing has been said yet.")).to_be_visible()
    for _ in range(3):
        page.go_back()
    page.reload()
    expect(page.locator("#screen")).to_contain_text("Claude Code")
    expect(composer(page)).to_have_value("not yet sent")
    assert "token" not in page.url

    others = [tabs() for _ in range(7)]
    expect(composer(others[-1])).to_have_value("not yet sent")
    claude.ask("[[say heard by all]]", timeout=30)
    for tab in others:
        expect(tab.locator(".assistant")).to_contain_text("heard by all")
        tab.close()

    with serving(box) as restarted:
        line.port = restarted.base_url.port
        line.cut()
        line.mend()
        expect(page.locator("#trouble")).to_contain_text("This link no longer works")
        page.goto(f"{line.url}/#token={restarted.token}")
        expect(page.locator("#trouble")).to_be_hidden()
        expect(page.locator("#screen")).to_be_visible()
        expect(composer(page)).to_have_value("not yet sent")


@pytest.mark.parametrize("account", ["subscriber"], indirect=True)
def test_background_work_a_limit_and_a_crash_show_in_plain_words_while_they_hold(
    account, box, tabs, model
):
    session, page = box.start(name="api", host="pty"), tabs()
    facts = page.locator("#facts")
    send(page, "[[agent ((hold))]] [[say launched]]")
    expect(facts).to_have_text("In the background: Side job")
    model.release()
    session.wait(30)
    expect(facts).to_be_empty()
    os.kill(session.status().pid, signal.SIGKILL)
    expect(facts).to_contain_text("It has exited. Claude was ended by signal 9")
    button(page, "Resume").click()
    expect(page.locator("#state")).to_have_text("idle")
    expect(facts).to_be_empty()
    for text in ("[[limit 600]]", "later"):
        send(page, text)
    expect(facts).to_contain_text("A usage limit has been reached, until")
    expect(page.locator("#pending")).to_contain_text("Waiting for a usage limit to reset")
    os.kill(session.status().runner_pid, signal.SIGKILL)
    expect(facts).to_contain_text("Its runner was killed.")
    assert not any(raw in page.locator("main").inner_text() for raw in ("`", "usage_limit", " m-"))


def test_the_keyboard_is_enough_each_control_has_a_name_and_a_need_is_notified(claude, tabs, box):
    def tab_to(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            focused = "(e = document.querySelector(':focus')) ? e.ariaLabel ?? e.innerText : ''"
            if name in page.evaluate(focused):
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {name}")

    page = tabs("")
    page.context.grant_permissions(["notifications"])
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.get_by_role("link", name="api")).to_be_visible()
    claude.send("[[bash touch ran]]")
    expect(page.get_by_role("status")).to_have_text("api needs you: Bash command")
    shown = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
        .map((one) => one.title)"""
    assert until(lambda: page.evaluate(shown)) == ["api needs you"]
    tab_to("api")
    card(page, "touch ran")
    tab_to("Skip to")
    tab_to("Yes")
    expect(entry(page, "Finished.")).to_be_visible()
    expect(page.get_by_role("status")).to_have_text("api is done: Finished.")
    tab_to("Skip to")
    page.keyboard.type("[[say typed]]")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".assistant").last).to_contain_text("typed")
    tab_to("New session")
    nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    controls = ("button", "link", "textbox", "combobox", "checkbox", "dialog")
    names = [n["name"]["value"] for n in nodes if n.get("role", {}).get("value") in controls]
    assert len(names) > 8
    assert all(names)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
