"""Drive the labelling page in Chromium, as a user would."""

import contextlib
import csv
import json
import os
import re
import shutil
import signal

from playwright.sync_api import expect, sync_playwright

from tests.making import finish, start

QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)
PATIENCE_MS = 180_000  # For what needs TensorFlow.
expect.set_options(timeout=20_000)


@contextlib.contextmanager
def chromium():
    program = os.environ.get("HARREC_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "Install Chromium, or name it in HARREC_CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextlib.contextmanager
def labelling(*arguments, **options):
    """Runs `harrec label` in a process of its own, and yields the process and the page's address."""
    process, said = start("label", *arguments, PYTHONUNBUFFERED="1", **options), ""
    try:
        while not (found := re.search(r"http://\S+", said)):
            line = process.stdout.readline()
            assert line, said
            said += line
        yield process, found[0]
        if process.poll() is None:
            process.send_signal(signal.SIGINT)
            finish(process)
    finally:
        process.kill()


def saved_rows(folder):
    with (folder / "harrec-labels.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Tab:
    """It notes every script error, and every request that leaves the server."""

    def __init__(self, browser, address, size=(1440, 900)):
        self.page = page = browser.new_page(viewport=dict(zip(("width", "height"), size, strict=True)))
        self.faults = []
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(address) or self.faults.append(request.url))
        page.goto(address)
        self.wait_for_frame(0)

    def __call__(self, selector):
        return self.page.locator(selector)

    def state(self, expression):
        return self.page.evaluate(f"import('./store.js').then(({{ state }}) => {expression})")

    def until(self, expression, timeout=20_000):
        """Waits for something to be true of the page's state."""
        self.page.evaluate(
            f"""async (timeout) => {{
                const [{{ state }}, end] = [await import('./store.js'), performance.now() + timeout];
                while (!({expression})) {{
                    if (performance.now() > end) throw new Error('It never came true.');
                    await new Promise(requestAnimationFrame);
                }}
                await new Promise(requestAnimationFrame);
            }}""",
            timeout,
        )

    def press(self, *keys):
        """After each key, it waits for whatever that saved or asked."""
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def settle(self):
        self.until("(!state.unsaved && !state.waiting) || state.saveProblem")

    def name(self, label):
        self.press("c")
        self.page.keyboard.type(label)
        self.press("Enter")

    def open(self, name):
        self("#recordings").get_by_text(name, exact=True).click()
        self.until(f"state.recording?.name === {json.dumps(name)}")
        self.wait_for_frame(self.state("state.frame"))

    def wait_for_frame(self, number):
        expect(self("#picture")).to_have_attribute("data-frame", str(number))

    def wait_for_analysis(self):
        self.until("['done', 'failed'].includes(state.server.jobs.read.state)", PATIENCE_MS)
        assert self.state("state.server.jobs.read.text") == ""

    def point(self, time, element="#lanes", down=20):
        """Where on the screen a time lies."""
        box = self(element).bounding_box()
        return box["x"] + self.page.evaluate(f"import('./scale.js').then(({{ xOf }}) => xOf({time}))"), box["y"] + down

    def click(self, time, **where):
        self.page.mouse.click(*self.point(time, **where))
        self.settle()

    def drag(self, start, end, **where):
        self.page.mouse.move(*self.point(start, **where))
        self.page.mouse.down()
        self.page.mouse.move(*self.point(end, **where), steps=4)
        self.page.mouse.up()
        self.settle()
