"""Real Chromium, kept off the network, and a community with a model for it to look at."""

import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from likemind.lab.demo.films import made_up_members

PATIENCE_MILLISECONDS = 90_000
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-first-run",
]


def _chromium_path():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    return path or pytest.skip("Chromium is not on PATH; install it, as with `apt-get install chromium`.")


@contextmanager
def chromium():
    path = _chromium_path()
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=path, args=OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def phone(profile, certificate=None):
    """With a profile on disk, since a passing one keeps its storage in memory."""
    trust = [f"--ignore-certificate-errors-spki-list={certificate.spki}"] if certificate else []
    options = {"executable_path": _chromium_path(), "args": OFFLINE + trust, "viewport": PHONE}
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    # Leaving Playwright ends the browser, by force if need be. Closing the context has no time limit.
    with sync_playwright() as playwright:
        context = playwright.chromium.launch_persistent_context(profile, is_mobile=True, **options)
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        yield context


def evaluate(page, function, argument=None):
    """Playwright's own would wait for ever."""
    late = f"new Promise((_, reject) => setTimeout(reject, {PATIENCE_MILLISECONDS}, new Error('Too late')))"
    return page.evaluate(f"(argument) => Promise.race([({function})(argument), {late}])", argument)


@contextmanager
def watched_page(browser, access, **options):
    """Fails if a script throws, the content policy is broken, or anything is asked of another address."""
    faults = []

    def check_request(request):
        if (
            not request.url.startswith((f"{access.url}/", "blob:"))
            or access.token in request.url.split("#")[0]
        ):
            faults.append(request.url)

    def check_message(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    with browser.new_context(**{"viewport": DESKTOP, **options}) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", check_message)
        page.on("request", check_request)
        yield page
    assert faults == []


def film_starter():
    return made_up_members(400, np.random.default_rng(1))
