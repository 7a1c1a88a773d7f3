"""How long the web page takes to open a short session, and a long one."""

import shutil

from playwright.sync_api import sync_playwright

from benchmarks import drivers, report
from support.serving import serving
from termdrive import Entry
from termdrive.home import Home
from termdrive.sessions.history import History
from termdrive.sessions.store import Store

_REPLY = "Some **words**.\n\n```python\ndef f(x):\n    return x + 1\n```\n" * 3


def measure(options):
    with drivers.opened(drivers.Termdrive) as (ours,), sync_playwright() as playwright:
        names = {50: ours.session.name, 5000: ours.box.start(host="tmux").name}
        with Store(Home.find()) as store, store.transaction():
            for count, name in names.items():
                for n in range(count):
                    History(store, store.named(name).key).add_entry(_entry(count - n))
        program = shutil.which("chromium") or shutil.which("google-chrome")
        page = playwright.chromium.launch(executable_path=program).new_page()
        with serving(ours.box) as http:

            def opening(name):
                def open_it():
                    page.goto("about:blank")
                    page.goto(f"{http.base_url}/#token={http.token}&session={name}")
                    page.wait_for_function("() => document.querySelector('[data-id=e1]')")

                return open_it

            ways = {f"{count:,} entries": opening(name) for count, name in names.items()}
            samples = report.interleaved(ways, options.rounds)
        report.table("Opening the page", samples, "50 entries")


def _entry(from_the_end):
    id = f"e{from_the_end}"
    return [
        Entry(id, "user", "words " * 20),
        Entry(id, "assistant", _REPLY),
        Entry.of_tool(id, "Bash", {"command": "make test"}, "a line of output\n" * 50),
    ][from_the_end % 3]
