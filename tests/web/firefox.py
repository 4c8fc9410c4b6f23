"""Real Firefox, kept off the network. Playwright cannot drive the released one, so this speaks WebDriver."""

import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.clubs import eventually, free_address
from tests.servers import program, running
from tests.web.browsers import PATIENCE_MILLISECONDS, PHONE

# Every name leads to loopback, so no public host can be reached.
OFFLINE = {
    "network.dns.forceResolve": "127.0.0.1",
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "app.update.disabledForTesting": True,
}


class Firefox:
    def __init__(self, client):
        self._client, self.session = client, ""

    def ask(self, path, **body):
        reply = self._client.post(f"/session{self.session}{path}", json=body)
        assert reply.is_success, reply.text[:500]
        return reply.json()["value"]

    def find(self, xpath):
        """Waits for it."""
        [element] = self.ask("/element", using="xpath", value=xpath).values()
        return f"/element/{element}"

    def see(self, text):
        return self.find(f'//*[text()[contains(., "{text}")]]')

    def press(self, text):
        element = self.find(f'//*[self::a or self::button or self::label][contains(., "{text}")]')
        # WebDriver would scroll it only as far as the tab bar.
        reference = {"element-6066-11e4-a52e-4f735466cecf": element.rpartition("/")[2]}
        self.run("arguments[0].scrollIntoView({ block: 'center' })", reference)
        self.ask(f"{element}/click")

    def run(self, script, *arguments):
        return self.ask("/execute/sync", script=script, args=arguments)


@contextmanager
def firefox(folder, preferences=()):
    binary = Path(program("firefox")).resolve()
    # conda-forge's is a script, which geckodriver does not take.
    binary = next(binary.parent.glob("FirefoxApp/firefox"), binary)
    options = {"binary": str(binary), "args": ["-headless"], "prefs": OFFLINE | dict(preferences)}
    wanted = {"acceptInsecureCerts": True, "timeouts": {"implicit": PATIENCE_MILLISECONDS}}
    address = free_address()
    command = [program("geckodriver"), "--port", address.rpartition(":")[2], "--profile-root", folder]
    with (
        running(command, env={**os.environ, "HOME": str(folder)}, stderr=subprocess.DEVNULL),
        httpx.Client(base_url=f"http://{address}", timeout=300, trust_env=False) as client,
    ):

        def answers():
            with suppress(httpx.ConnectError):
                return client.get("/status")

        eventually(answers)
        browser = Firefox(client)
        made = browser.ask("", capabilities={"alwaysMatch": wanted | {"moz:firefoxOptions": options}})
        browser.session = f"/{made['sessionId']}"
        try:
            browser.ask("/window/rect", **PHONE)
            yield browser
        finally:
            client.delete(f"/session{browser.session}")
