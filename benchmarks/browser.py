"""The browser app in Chromium, behind Caddy on loopback: `python -m benchmarks.browser STARTER`

Memory is the peak for the tab's process, which holds the worker too: its own pages, and those with the
browser's shared code. It needs Linux.
"""

import pickle
import re
import statistics
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.made_up import made_up
from likemind.catalogue.formats.datasets import read_dataset
from likemind.catalogue.formats.votes import MOST_TITLES
from likemind.cli.output import say, table
from likemind.methods.model.building import build_model
from likemind.methods.model.simulation import Rounds, seeded_noise
from likemind.methods.model.starter import fit_starter
from likemind.protocol.accounting import Privacy
from likemind.web.publishing import write_app
from likemind.web.vendor import vendor_files
from tests.clubs import Club
from tests.web.browsers import phone
from tests.web.proxies import Certificate, caddy

ROUND_MEMBERS, RATINGS = 1_000, 15
BARE_WORKER = """
import { loadPyodide } from "./vendor/pyodide/pyodide.mjs";
const get = async (path) => (await fetch(path)).arrayBuffer();
onmessage = async ({ data: [archives, code] }) => {
  const [python, ...parts] = await Promise.all([loadPyodide(), ...archives.map(get)]);
  for (const part of parts) python.unpackArchive(part, "zip");
  const name = "round.pickle";
  if (code.includes(name)) python.FS.writeFile(name, new Uint8Array(await get(name)));
  postMessage(python.runPython(code));
};
"""
RUN_BARE = """(message) => new Promise((resolve, reject) => {
  const worker = Object.assign(new Worker("bare.js", { type: "module" }), { onerror: reject });
  worker.onmessage = ({ data }) => resolve(data);
  worker.postMessage(message);
})"""
BUILD = """
import pickle, time
from likemind.methods.model.building import build_model
arguments = pickle.load(open("round.pickle", "rb"))
began = time.perf_counter()
build_model(*arguments)
time.perf_counter() - began
"""
WATCH = """
self.longestPause = 0;
let last = performance.now();
setInterval(() => {
  longestPause = Math.max(longestPause, performance.now() - last);
  last = performance.now();
}, 10);
new MutationObserver(() => document.querySelector(".card") && (self.firstCard ??= performance.now()))
  .observe(document, { childList: true, subtree: true });
"""
RATE = """async () => {
  const first = () => document.querySelector(".card h3").textContent;
  const [before, began] = [first(), performance.now()];
  document.querySelector('.card [aria-label="4 of 5"]').click();
  while (first() === before) await new Promise((resolve) => setTimeout(resolve, 1));
  return performance.now() - began;
}"""


@contextmanager
def club_with(starter, folder):
    folder.mkdir()
    with closing(Club(folder)) as club, ExitStack() as stack:
        club.found(starter=starter, catalogue=())
        certificate = Certificate(folder)
        front = stack.enter_context(caddy(folder, certificate, club.state.address, folder.parent / "app", 2))
        club.organiser.amend(proxy=front.proxy, app=front.apps[0])
        browser = stack.enter_context(phone(folder / "profile", certificate))
        browser.add_init_script(WATCH)
        yield browser, club.organiser.invite_link(club.organiser.invite()), front.apps


def bare(browser, origin, archives, code):
    with closing(browser.new_page()) as page:
        began = time.perf_counter()
        page.goto(f"{origin}/bare.js")
        result = page.evaluate(RUN_BARE, [[f"python/{name}.zip" for name in archives], code])
        return time.perf_counter() - began, result


def watch_memory(browser):
    processes = browser.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    files = [Path(f"/proc/{each['id']}/status") for each in processes if each["type"] == "renderer"]
    done, peaks = threading.Event(), {"RssAnon": 0, "VmHWM": 0}

    def sample():
        while not done.wait(0.02):
            for file, name in product(files, peaks):
                with suppress(OSError, TypeError):  # a spare process has ended
                    found = re.search(rf"{name}:\s+(\d+)", file.read_text())
                    peaks[name] = max(peaks[name], int(found[1]) * 1024 / 1e6)

    threading.Thread(target=sample, daemon=True).start()
    return done, peaks


def visit(browser, link):
    page = browser.new_page()
    began = time.perf_counter()
    page.goto(link)
    done, memory = watch_memory(browser)
    page.get_by_label("No, I am new").check()
    for name in ("Read the terms", "Agree and join"):
        page.get_by_role("button", name=name).click()
    page.get_by_role("link", name="Show my picks").click()
    page.locator(".card .forecast").first.wait_for()
    first, pause = time.perf_counter() - began, page.evaluate("longestPause")
    rating = statistics.median(page.evaluate(RATE) for _ in range(RATINGS))
    page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    done.set()
    page.close()
    with closing(browser.new_page()) as page:
        page.goto(link.partition("#")[0])
        page.locator(".card").first.wait_for()
        again = page.evaluate("firstCard")
    return first, pause, rating, again, *memory.values()


def a_round(starter, file):
    """The starter's members, repeated as needed. Returns the seconds that building takes here."""
    public, privacy = fit_starter(starter.profiles, starter.scale.lowest), Privacy()
    members = starter.profiles.rows(np.arange(ROUND_MEMBERS) % starter.profiles.members)
    rounds = Rounds(
        members, starter.scale.lowest, privacy, 3, seeded_noise(privacy, 3, 0), public, starter.items
    )
    rounds.update()
    arguments = public, rounds.releases, len(starter.items), starter.scale.lowest, starter.items
    file.write_bytes(pickle.dumps(arguments))
    began = time.perf_counter()
    build_model(*arguments)
    return time.perf_counter() - began


def main(source):
    starter = read_dataset(source)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build = write_app(folder / "app")
        (folder / "app" / "bare.js").write_text(BARE_WORKER)
        native = a_round(starter, folder / "app" / "round.pickle")
        # As their makers publish them, with no bytecode.
        for path, data in vendor_files():
            (folder / "app" / "stock" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "app" / "stock" / path).write_bytes(data)
        (folder / "app" / "stock" / "bare.js").write_text(BARE_WORKER)
        with club_with(starter, folder / "small") as (browser, link, origins):
            small = visit(browser, link)
            alone, _ = bare(browser, f"{origins[1]}/stock", ["numpy"], "import numpy")
            _, built = bare(
                browser, origins[1], ["numpy", "msgspec", "charset_normalizer", "likemind"], BUILD
            )
        with club_with(made_up(5_000, MOST_TITLES, 200), folder / "large") as (browser, link, _):
            large = visit(browser, link)
    say(f"Download, uncompressed: {build.bytes / 1e6:.1f} MB. Pyodide and NumPy alone: {alone:.1f} s.")
    say(f"The model after a round of {ROUND_MEMBERS:,}: {built:.1f} s, and {native:.2f} s natively.")
    names = (
        "Link to first picks, s",
        "Longest pause, ms",
        "Rating to picks, ms",
        "Last picks, ms",
        "Own memory, MB",
        "With shared code, MB",
    )
    rows = [(name, f"{a:,.1f}", f"{b:,.1f}") for name, a, b in zip(names, small, large, strict=True)]
    say(*table(["", "The starter", f"{MOST_TITLES:,} titles"], rows))


if __name__ == "__main__":
    main(sys.argv[1])
