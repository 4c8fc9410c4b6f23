"""The browser app in real browsers, against a real host behind a real TLS proxy.

Python takes seconds to start in a browser, so each test is a long story.
"""

import base64
import json
import re
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Error, expect
from starlette.staticfiles import StaticFiles

from likemind.adapters import crypto
from likemind.adapters.server import listen_on, running
from likemind.errors import BadInput
from likemind.protocol.membership import Upgrade
from likemind.secure_sum.masking import add_streams, seed_context, words
from likemind.web.publishing import check_app, write_app
from tests.servers import program
from tests.web.browsers import evaluate, film_starter, phone
from tests.web.firefox import firefox
from tests.web.proxies import Certificate, Tap, caddy

EXPORT = """Date,Name,Year,Letterboxd URI,Rating
2024-01-03,The Matrix,1999,https://boxd.it/a,5
2024-01-03,Blade Runner,1982,https://boxd.it/b,5
2024-01-03,Scream,1996,https://boxd.it/c,2
""" + "".join(f"2024-01-03,Home Movie {n},2022,https://boxd.it/h{n},4\n" for n in range(8))
OPT_IN = ["bucket-average", "private-knn", "open-profiles"]


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    write_app(folder := tmp_path_factory.mktemp("app"))
    return folder


class Scene:
    """A club with a starter, behind a proxy, and three origins that serve the app."""

    def __init__(self, club, app, folder, stack):
        self.club, self.app, self.folder, self.stack = club, app, folder, stack
        self.tap, self.certificate = stack.enter_context(Tap().installed()), Certificate(folder)
        self.export = folder / "ratings.csv"
        self.export.write_text(EXPORT)

    def found(self, **charter):
        self.club.found(starter=film_starter(), catalogue=(), **charter)
        front = caddy(self.folder, self.certificate, self.club.state.address, self.app, 3)
        self.proxy, self.apps = self.stack.enter_context(front)
        self.club.organiser.amend(proxy=self.proxy, app=self.apps[0])
        return self.club

    def browser(self):
        return phone(self.folder / "profile", self.certificate)

    def link(self, **options):
        return self.club.organiser.invite_link(self.club.organiser.invite(**options))

    def twin(self):
        node = self.club.join()
        node.import_file(self.export)
        return node


@pytest.fixture
def scene(club, app, tmp_path):
    with ExitStack() as stack:
        yield Scene(club, app, tmp_path, stack)


class Module:
    """A node behind the JavaScript module, which syncs only when it is told to."""

    def __init__(self, context, origin, tap=None):
        self._context, self._origin, self._tap = context, origin, tap
        self.start()

    def start(self):
        self.page = self._context.new_page()
        self.page.goto(f"{self._origin}/manifest.json")
        evaluate(
            self.page, "async () => { self.node = await (await import('./likemind.js')).open({ every: 0 }) }"
        )

    def __call__(self, method, /, **values):
        return evaluate(self.page, "([method, values]) => node[method](values)", [method, values])

    def kill(self):
        """The tab's whole process ends at once, with no chance to tidy up."""
        with self.page.expect_event("crash"), suppress(Error):
            self.page.goto("chrome://kill")
        self.page.close()

    def killed_at(self, path, method, **values):
        """Once the host has the request, and before it answers."""
        with self._tap.hold(self._origin, path):
            evaluate(self.page, "([method, values]) => { node[method](values) }", [method, values])
            assert self._tap.holding.wait(90)
            self.kill()
        self.start()

    def sent_one_blob_twice(self, since):
        own = (each for each in self._tap.heard[since:] if each.headers["origin"] == self._origin)
        first, again, *_ = (each.body for each in own if (each.method, each.path) == ("POST", "/blobs"))
        return first == again


def press(scope, name):
    scope.get_by_role("button", name=name).first.click()


def titles(page):
    return page.locator(".card h3")


def follow(page, link):
    """As a new document, or the next step could land on the old one's form."""
    page.goto("about:blank")
    page.goto(link)


def main_path(page, scene, link):
    """From the link to picks, which must be those of a computer with the same ratings."""
    follow(page, link)
    page.get_by_label("No, I am new").check()
    assert "likemind1" not in page.url
    press(page, "Read the terms")
    expect(page.get_by_role("dialog")).to_contain_text(f"The browser app comes from {scene.apps[0]}.")
    press(page, "Agree and join")
    expect(titles(page)).to_have_count(10)
    page.locator(".drop input[type=file]").set_input_files(scene.export)
    expect(page.get_by_text("Read 11 ratings (Letterboxd)")).to_be_visible()
    page.get_by_role("link", name="See my picks").click()
    twin = scene.twin()
    expect(titles(page)).to_have_text([pick.title for pick in twin.recommend(12)])
    expect(page.locator("#notices")).to_contain_text(re.compile("may erase your ratings|on this device only"))
    return twin


def go(page, view):
    evaluate(page, "view => { location.hash = `#/${view}` }", view)
    expect(page.locator("main")).to_have_attribute("data-view", view)


def contribute(page):
    go(page, "privacy")
    press(page, "My ratings are ready")
    press(page, "Yes, contribute")
    expect(page.get_by_text("masked bytes, covering 3 ratings")).to_be_visible()


def sync(page):
    go(page, "community")
    button = page.locator(".panel", has_text="The last one").get_by_role("button", name="Sync now")
    button.click()
    expect(page.locator("#toast p")).to_be_visible()
    expect(page.locator("main [aria-busy], main[aria-busy]")).to_have_count(0)
    press(page, "Dismiss")


def test_a_round_in_which_two_trustees_are_phones_and_one_is_killed_at_each_step(scene):
    club, tap, asked = scene.found(seats=False, epsilon=100), scene.tap, []
    with scene.browser() as browser:
        browser.on("request", lambda request: asked.append(request.url))
        second = Module(browser, scene.apps[1], tap)
        second.killed_at("/entries", "join", invite=club.organiser.invite(trustee=True))
        second("sync")
        assert second("status")["member"]["roles"] == ["trustee"]

        page = browser.new_page()
        twin = main_path(page, scene, scene.link(trustee=True))
        club.organiser.agree()
        club.organiser.sync()
        second("agree")
        second("rate", item="Alien (1979)", rating=4.5)
        second.killed_at("/entries", "sync")
        assert [(each["title"], each["stars"]) for each in second("ratings")] == [("Alien", 4.5)]
        sync(page)
        assert club.round.phase == "open"

        contribute(page)
        sent = len(tap.heard)
        second.killed_at("/blobs", "sync", ready=True)
        [charge] = second("privacy")["contributions"]
        assert (charge["ratings"], charge["budget"]) == (1, "reserved")
        second("sync")
        assert second.sent_one_blob_twice(sent)

        twin.sync(ready=True)
        round = club.round
        club.organiser.close_round()
        sync(page)
        second.killed_at("/entries", "sync")
        # The noise of a second share would cancel part of the first one's.
        sent = len(tap.heard)
        second.killed_at("/blobs", "sync")
        second("sync")
        assert second.sent_one_blob_twice(sent)
        sync(page)
        club.organiser.sync()
        assert (club.state.rounds[round.id].phase, club.state.rounds[round.id].size) == ("released", 3)

        before = twin.recommend(12)
        twin.sync()
        sync(page)
        assert twin.recommend(12) != before
        after = [pick.title for pick in twin.recommend(12)]
        go(page, "picks")
        expect(titles(page)).to_have_text(after)
        second.page.close()

        evaluate(page, "() => navigator.serviceWorker.ready.then(() => {})")
        # Nothing answers any more. Playwright's `set_offline` can hang once a tab has been killed.
        scene.stack.close()
        browser.new_cdp_session(page).send("Network.clearBrowserCache")
        page.reload()
        expect(titles(page)).to_have_text(after)
        press(page.locator(".card").first, "5 of 5")
        expect(page.locator("#toast")).to_contain_text(f"Rated {after[0]}")
        expect(titles(page).first).not_to_have_text(after[0])

    own = {
        f"{origin}/{file.relative_to(scene.app)}" for origin in scene.apps for file in scene.app.rglob("*")
    }
    others = {url.partition("#")[0] for url in asked if not url.startswith(scene.proxy)}
    assert others - own == {f"{scene.apps[0]}/"}
    assert_no_rating_in(tap.heard, club.state.catalogue_size)


def assert_no_rating_in(heard, items):
    """Besides the ledger's entries, which are short, only vectors that look random may leave."""
    assert {each.path for each in heard} >= {"/blobs", "/entries"}
    for each in heard:
        assert re.fullmatch(r"/(challenge|recovery|parcels|entries(/\d+)?|blobs(/b[a-z2-7]{58})?)", each.path)
        assert not re.search(
            rb"Matrix|Blade Runner|Scream|Alien|Home Movie", each.body + str(each.headers).encode()
        )
        assert "cookie" not in each.headers
        if each.path == "/blobs" and each.method == "POST":
            bits = np.unpackbits(np.frombuffer(each.body, np.uint8))
            assert len(bits) >= 32 * items and abs(bits.mean() - 0.5) < 3 / np.sqrt(len(bits))
        else:
            assert len(each.body) < 1_000


def unmasked(club, member):
    """With all three trustees' keys."""
    round, given = club.round, club.round.contributions[member]
    holders = {node.device.key: node.device.home.database for node in (club.organiser, *club.trustees)}
    keys = [
        holders[key].value("SELECT secret FROM round_keys WHERE round = ?", round.id)
        for key in round.trustees
    ]
    context = seed_context(round, member, given.blob)
    seeds = [crypto.unseal(seed, key, context) for seed, key in zip(given.seeds, keys, strict=True)]
    with club.organiser.device.session() as session:
        masked = words(session.blobs.get(given.blob), round.layout.length)
    return (masked - add_streams(crypto, np.zeros_like(masked), seeds)).view("<i4")


def assert_unmask_alike(club, twin):
    [in_a_browser] = club.round.contributions
    twin.sync(ready=True)
    theirs, ours = unmasked(club, in_a_browser), unmasked(club, twin.device.key)
    assert np.count_nonzero(ours) >= 3 and np.abs(theirs - ours).max() <= 1 < np.abs(ours).max() / 1000


def test_a_poll_of_two_browsers_and_three_computers_gives_the_totals_of_their_ballots(scene):
    club = scene.found()
    computers = [scene.twin() for _ in range(3)]
    poll = computers[0].open_poll(["The Matrix", "Scream"], suggest=3).id
    with scene.browser() as context:
        browsers = [Module(context, origin) for origin in scene.apps[:2]]
        ballots = [[(line.id, line.stars, line.seen) for line in node.vote(poll).lines] for node in computers]
        for stars, node in enumerate(browsers, 1):
            node("join", invite=scene.link())
            lines = node("vote", poll=poll, changes={"Scream": {"stars": stars}})["lines"]
            ballots.append([(line["id"], line["stars"], line["seen"]) for line in lines])
        computers[0].close_poll(poll)
        for _ in range(2):
            for node in browsers:
                node("sync")
            for node in computers:
                node.sync()
        shown = browsers[0]("poll", poll=poll)["titles"]
    assert {title["id"]: (round(title["stars"] * 5, 1), title["seen"]) for title in shown} == {
        marks[0][0]: (round(sum(mark[1] for mark in marks), 1), sum(mark[2] for mark in marks))
        for marks in zip(*ballots, strict=True)
    }
    assert [title["id"] for title in shown] == [title.id for title in club.organiser.poll(poll).titles]


def test_the_main_path_in_firefox(scene):
    club = scene.found()
    with firefox(scene.folder) as page:
        page.ask("/url", url=scene.link())
        for step in ("No, I am new", "Read the terms", "Agree and join"):
            page.press(step)
        page.see("0 of 10 rated")
        page.ask(f"{page.find('//input[@type="file"]')}/value", text=str(scene.export))
        page.press("See my picks")
        page.see("worked out on this device")
        twin = scene.twin()
        shown = page.run("return [...document.querySelectorAll('.card h3')].map((each) => each.textContent)")
        assert shown == [pick.title for pick in twin.recommend(12)]
        page.run("location.hash = '#/privacy'")
        for step in ("My ratings are ready", "Yes, contribute"):
            page.press(step)
        page.see("masked bytes, covering 3 ratings")
        assert_unmask_alike(club, twin)
        page.ask("/refresh")
        page.see("masked bytes, covering 3 ratings")


def test_what_can_go_wrong_gets_a_sentence_and_loses_nothing(scene, monkeypatch):
    club = scene.found(allow=OPT_IN)
    used = scene.link()
    club.node().join(used)
    with scene.browser() as browser:
        page = browser.new_page()
        page.goto(used)
        page.get_by_label("No, I am new").check()
        press(page, "Read the terms")
        expect(page.get_by_role("alert")).to_have_text(re.compile("used up.*ask the organiser for a new one"))
        link = scene.link()
        follow(page, link)
        club.stop_host()
        page.get_by_label("No, I am new").check()
        press(page, "Read the terms")
        expect(page.get_by_role("alert")).to_contain_text("try again when its organiser has it running")
        club.start_host()
        twin = main_path(page, scene, link)
        began = len(scene.tap.heard)
        contribute(page)
        assert_unmask_alike(club, twin)
        # The slot: nothing is asked while the ratings are worked on, for two seconds at least.
        upload = next(n for n, each in enumerate(scene.tap.heard) if n > began and each.path == "/blobs")
        assert scene.tap.heard[upload].time - scene.tap.heard[upload - 1].time >= 2
        expect(page.get_by_text("Needs a computer")).to_have_count(len(OPT_IN))

        press(page, "Back up")
        key = page.get_by_role("dialog").locator("p").nth(1).inner_text()
        with page.expect_download() as download:
            press(page, "I have written it down")
        restored = club.node()
        assert restored.restore(download.value.path(), key).ratings == 11
        # Its model was built in the browser, which adds up in another order.
        theirs, ours = ({pick.id: pick.score for pick in node.recommend(12)} for node in (restored, twin))
        assert list(theirs) == list(ours) and theirs == pytest.approx(ours, rel=1e-4)

        newer = Module(browser, scene.apps[0])
        expect(page.get_by_text("now open in another tab")).to_be_visible()
        with pytest.raises(Error, match="needs Likemind on a computer"):
            newer("share", method=OPT_IN[0])
        devtools = browser.new_cdp_session(newer.page)
        devtools.send("Storage.overrideQuotaForOrigin", {"origin": scene.apps[0], "quotaSize": 1})
        many = "title,year,rating\n" + "".join(f"Unheard of {n},2001,3\n" for n in range(3_000))
        with pytest.raises(Error, match="free some space"):
            evaluate(newer.page, "text => node.import(new File([text], 'many.csv'))", many)
        assert len(newer("ratings")) == 11
        devtools.send("Storage.overrideQuotaForOrigin", {"origin": scene.apps[0]})
        newer("rate", item="Alien (1979)", rating=4)
        assert len(newer("ratings")) == 12

        moved = Module(browser, scene.apps[1])
        backup = twin.backup(scene.folder / "twin.backup")
        restore = (
            "([data, key]) => node.restore(new File([Uint8Array.fromBase64(data)], 'a.backup'), { key })"
        )
        data = base64.b64encode((scene.folder / "twin.backup").read_bytes()).decode()
        assert evaluate(moved.page, restore, [data, backup.key])["ratings"] == 11
        assert [pick["id"] for pick in moved("recommend")] == [pick.id for pick in twin.recommend()]
        assert moved("verify")["faults"] == []

        monkeypatch.setattr("likemind.protocol.membership.FORMAT_VERSION", 3)
        with club.organiser.device.session() as session:
            session.post(Upgrade(3))
        with pytest.raises(Error, match="open it again while online, so that it updates"):
            newer("sync")
        assert len(newer("ratings")) == 12 and newer("recommend")

        # Each of these takes away what such a browser lacks.
        for lack, sentence in {
            "delete Promise.withResolvers": "too old for Likemind; update it",
            "delete StorageManager.prototype.getDirectory": "too old for Likemind; update it",
        }.items():
            old = browser.new_page()
            old.add_init_script(lack)
            old.goto(scene.apps[2])
            expect(old.locator("main")).to_contain_text(sentence)
            old.close()


def test_a_private_window_that_stores_nothing_says_so_and_leaves_the_invite_unused(scene):
    club = scene.found(seats=False)
    link = scene.link()
    with firefox(scene.folder, {"browser.privatebrowsing.autostart": True}) as page:
        page.ask("/url", url=link)
        page.see("open the link in an ordinary window")
    assert club.node().join(link).community == "Club"


def test_the_build_is_reproducible_and_a_changed_copy_is_found(app, scene, terminal, monkeypatch):
    scene.found(seats=False)
    monkeypatch.setenv("SSL_CERT_FILE", str(scene.certificate.file))
    monkeypatch.setenv("no_proxy", "*")
    copy = scene.folder / "copy"
    build = terminal.json("home", "app", copy)
    assert terminal.json("home", "app", "--check", scene.apps[0]) == build
    assert build["bytes"] <= 20e6
    (copy / "worker.js").write_text("steal()")
    (copy / "api.js").unlink()
    assert sorted(check_app(str(copy)).differing) == ["api.js", "worker.js"]
    assert "/" in check_app(scene.proxy).differing
    assert "is not build" in terminal.error("home", "app", "--check", copy)
    with pytest.raises(BadInput, match="holds other files"):
        write_app(scene.folder)


def test_the_demos_club_can_be_joined_in_the_app_and_in_the_example(terminal, tmp_path):
    command = terminal.command("home", "demo", "--serve", "--members", "12")
    example = shutil.copytree(
        Path(__file__).parents[2] / "examples" / "web", tmp_path / "example", ignore=lambda *_: ["likemind"]
    )
    write_app(example / "likemind")
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo,
        ExitStack() as stack,
    ):
        stack.callback(demo.terminate)
        address = stack.enter_context(
            running(StaticFiles(directory=example, html=True), listen_on("127.0.0.1:0"))
        )
        page = stack.enter_context(phone(tmp_path / "profile")).new_page()
        demo.stdout.readline()
        page.goto(link := demo.stdout.readline().strip())
        page.get_by_label("Yes, and I have no backup").check()
        press(page, "Read the terms")
        expect(page.get_by_role("dialog")).to_contain_text("The organiser serves the browser app")
        press(page, "Agree and join")
        press(page.locator(".card").first, "5 of 5")
        expect(page.get_by_text("1 of 10 rated")).to_be_visible()
        go(page, "privacy")
        # The rounds before they came back are charged, though this browser has sent nothing.
        expect(page.locator(".amount")).to_contain_text(re.compile(r"ε = [34]\.\d\d"))
        expect(page.get_by_text("No contribution has left this device.")).to_be_visible()

        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"http://{address}/#{link.partition('#')[2]}")
        expect(page.locator("li")).to_have_count(3)
        first = page.locator("li").first.inner_text()
        press(page, "I liked it")
        expect(page.locator("ol")).not_to_contain_text(first)
    assert demo.returncode == 0


def test_the_types_fit_the_example_and_catch_a_mistake(app, tmp_path):
    (tmp_path / "likemind").mkdir()
    shutil.copy(app / "likemind.d.ts", tmp_path / "likemind")
    example = (Path(__file__).parents[2] / "examples" / "web" / "recipes.js").read_text()
    (tmp_path / "right.js").write_text(example)
    (tmp_path / "wrong.js").write_text(
        example.replace("rating: 5", "stars: 5").replace("pick.title", "pick.name")
    )
    options = "--noEmit --strict --checkJs --target esnext --module preserve --pretty false right.js wrong.js"
    said = subprocess.run(
        [program("tsc"), *options.split()], cwd=tmp_path, capture_output=True, text=True
    ).stdout
    assert re.findall(r"^(\w+)\.\S+ error .*?'(\w+)'", said, re.MULTILINE) == [
        ("wrong", "stars"),
        ("wrong", "name"),
    ]


def test_a_browser_and_a_computer_agree_on_odd_signatures(app):
    """Keys of small order tell the two equations of RFC 8032 apart."""
    prime, order = 2**255 - 19, 2**252 + 27742317777372353535851937790883648493
    identity, *small = (y.to_bytes(32, "little") for y in (1, 0, prime - 1, prime, prime + 1, 2**255 + 1, 2))
    claims = [(key, identity + bytes(32), bytes([n])) for key in (identity, *small) for n in range(8)]
    key, signed = crypto.signing_key(bytes(32)), crypto.sign(bytes(32), b"a")
    larger = signed[:32] + (int.from_bytes(signed[32:], "little") + order).to_bytes(32, "little")
    claims += [(key, signed, b"a"), (key, signed, b"b"), (key, larger, b"a"), (key, signed + b"\0", b"a")]
    script = """const { verify } = await import("./primitives.js");
        const claims = JSON.parse(process.argv[1]).map((claim) => claim.map(Uint8Array.fromHex));
        console.log(JSON.stringify(claims.map((claim) => verify(...claim))));"""
    given = json.dumps([[part.hex() for part in claim] for claim in claims])
    said = subprocess.check_output(["node", "--input-type=module", "-e", script, given], cwd=app)
    assert json.loads(said) == crypto.verify(claims)
    assert 10 < sum(json.loads(said)) < len(claims) - 10
