import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from likemind import Item
from tests.chain.clubs import ServedClub
from tests.web.browsers import PHONE, chromium, film_starter, watched_page

EXPORT = """Date,Name,Year,Letterboxd URI,Rating
2024-01-03,The Matrix,1999,https://boxd.it/a,5
2024-01-03,Blade Runner,1982,https://boxd.it/b,5
2024-01-03,Gattaca,1999,https://boxd.it/c,4.5
2024-01-03,Aftersun,2022,https://boxd.it/d,4
2024-01-03,Scream,1996,https://boxd.it/e,nine
"""
MARKUP = '<img src=x onerror="alert(1)"><b>Bold</b>'
DROP = """(zone, text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "ratings.csv"));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def press(scope, name):
    scope.get_by_role("button", name=name).first.click()


def visit(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view, exact=True).click()
    expect(page).to_have_title(f"{view} · Likemind")


def titles(page):
    return page.locator(".card h3")


def names(picks):
    return [pick.title for pick in picks]


def test_from_an_invite_and_an_export_to_picks(club, serve, browser):
    club.found(seats=False, starter=film_starter(), catalogue=())
    node = club.node()
    access = serve(node)
    with watched_page(browser, access) as page:
        page.goto(access.url)
        expect(page.get_by_text("This page is locked")).to_be_visible()
        page.goto(access.link)
        page.get_by_label("Your invite").fill("likemind1abc")
        assert access.token not in page.url
        press(page, "Read the terms")
        expect(page.get_by_role("alert")).to_contain_text("mistyped")
        page.get_by_label("Your invite").fill(club.organiser.invite())
        press(page, "Read the terms")
        expect(page.get_by_role("dialog")).to_contain_text("ε = 4")
        assert node.device.home.membership is None
        press(page, "Agree and join")

        expect(titles(page)).to_have_count(10)
        press(page.locator(".card").first, "2.5 of 5")
        expect(page.get_by_text("1 of 10 rated")).to_be_visible()
        assert [rated.stars for rated in node.ratings()] == [2.5]
        page.locator(".drop").evaluate(DROP, EXPORT)
        expect(page.get_by_text("Read 4 ratings (Letterboxd)")).to_be_visible()
        page.get_by_text("Could not be read: 1").click()
        expect(page.get_by_text("line 6")).to_be_visible()
        press(page, "Gattaca (1997)")
        expect(page.get_by_role("button", name="Gattaca (1997)", pressed=True)).to_be_visible()
        assert [rated.title for rated in node.ratings() if not rated.listed] == ["Aftersun"]

        visit(page, "Picks")
        best = node.recommend(12)
        expect(titles(page)).to_have_text(names(best))
        expect(page.locator(".reason").first).to_contain_text(f"Because you liked {best[0].because[0]}")
        press(page, "Not interested")
        expect(titles(page).first).to_have_text(best[1].title)
        press(page, "Undo")
        expect(titles(page)).to_have_text(names(best))
        for pick in (best[9], best[0]):
            press(page, f"Watchlist: {pick.label}")
            expect(page.get_by_role("button", name=f"Watchlist: {pick.label}", pressed=True)).to_be_visible()
        page.get_by_label("Variety").fill("1")
        expect(titles(page)).to_have_text(names(node.recommend(12, variety=1)))
        page.get_by_label("Genre").select_option("Horror")
        page.get_by_label("From year").fill("2015")
        page.keyboard.press("Enter")
        recent = node.recommend(12, genres=["Horror"], years=(2015, None), variety=1)
        expect(titles(page)).to_have_text(names(recent))
        press(page, "More like this")
        expect(titles(page)).to_have_text(names(node.similar(recent[0].id, 12)))
        assert page.url == f"{access.url}/#/similar"

        status = node.status()
        shortlist = f"likemind shortlist {status.id} {status.member.id}", [best[5].id, "since-renamed"]
        page.evaluate("([key, ids]) => localStorage.setItem(key, JSON.stringify(ids))", shortlist)
        visit(page, "Watchlist")
        expect(titles(page)).to_have_text([best[0].title, best[5].title, best[9].title])
        assert {each.id for each in node.watchlist()} == {best[0].id, best[5].id, best[9].id}
        visit(page, "Taste")
        expect(page.locator(".plot circle.liked", has_text="Gattaca (1997): you gave it 4.5")).to_be_visible()
        expect(page.locator(".plot circle.you")).to_be_visible()
        visit(page, "My ratings")
        with page.expect_download() as download:
            press(page, "Export")
        assert download.value.path().read_bytes().decode() == node.export()
        press(page, "Not in the catalogue")
        page.get_by_label("Aftersun (2022)").check()
        press(page, "Propose the ticked titles")
        press(page.get_by_role("dialog"), "Propose")
        expect(page.get_by_role("status")).to_contain_text("Proposed 1 title")
        assert [each.item.label for each in club.organiser.proposals()] == ["Aftersun (2022)"]


def test_joining_a_community_on_ethereum_and_ipfs(tmp_path, anvil, swarm, serve, browser):
    with closing(ServedClub(tmp_path, anvil, swarm)) as club:
        node = club.found(seats=False).node()
        access = serve(node)
        with watched_page(browser, access) as page:
            page.goto(access.link)
            page.get_by_label("Your invite").fill(club.organiser.invite())
            press(page, "Read the terms")
            page.get_by_label("Your Ethereum node").fill(anvil.url)
            page.get_by_label("Your IPFS node").fill(swarm[1].url)
            press(page, "Read the terms")
            press(page, "Agree and join")
            expect(titles(page)).to_have_count(10)
            visit(page, "Community")
            expect(page.get_by_text("The host has moved")).to_have_count(0)
            page.get_by_text("Change your nodes").click()
            page.get_by_label("Your IPFS node").fill(swarm[0].url)
            press(page, "Use these nodes")
            expect(page.get_by_role("status")).to_contain_text("Your nodes are set")
        assert (node.servers().ledger, node.servers().ipfs) == (anvil.url, swarm[0].url)


def test_titles_are_told_apart_corrected_and_undone_on_the_page(club, serve, browser, tmp_path):
    films = [Item("1917", "Armageddon", 1998), Item("2", "Léon", 1994), Item("3", "Parasite", 1982)]
    films += [Item("4", "Little Women", 1994), Item("5", "Little Men", 1998)]
    node = club.found(seats=False, catalogue=films).organiser
    (tmp_path / "own.csv").write_text(
        "title,rating,kind\nLeon,5,film\nParasite,4,film\nLittle Women,3,film\n"
    )
    node.import_file(tmp_path / "own.csv")
    node.rate("1917", 1)

    def stars():
        return {rated.label: rated.stars for rated in node.ratings()}

    access = serve(node)
    with watched_page(browser, access, viewport=PHONE) as page:
        page.goto(access.link)
        page.get_by_label("Search titles").fill("1917")
        page.get_by_text("It is not among these").click()
        press(page.locator("details"), "4.5 of 5")
        expect(titles(page)).to_have_text(["1917", "Armageddon"])
        assert (stars()["1917"], stars()["Armageddon (1998)"]) == (4.5, 1)
        press(page, "Undo")
        expect(titles(page)).to_have_text(["Armageddon"])

        visit(page, "My ratings")
        page.get_by_role("link", name="Matches").click()
        press(page.locator(".line", has_text="Parasite"), "Not this")
        expect(page.get_by_role("button", name="Not this", pressed=True)).to_be_visible()
        press(page, "Accept the likely ones")
        expect(page.get_by_text("Settled 1 title.")).to_be_visible()
        women = page.locator(".line", has_text="Little Women")
        women.get_by_text("Correct").click()
        women.get_by_role("textbox").fill("men")
        press(women, "Find")
        press(women, "Little Men (1998)")
        expect(women).to_contain_text("Little Men (1998), by your choice")
        assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"]
        assert stars() == {"Léon (1994)": 5, "Parasite": 4, "Little Men (1998)": 3, "Armageddon (1998)": 1}

        visit(page, "My ratings")
        page.get_by_label("Filter my ratings").fill("leon")
        expect(titles(page)).to_have_text(["Léon"])
        press(page, "2.5 of 5")
        press(page.locator("#toast", has_text="Changed Léon"), "Undo")
        expect(page.get_by_text("You gave it 5")).to_be_visible()
        assert stars()["Léon (1994)"] == 5


def test_consent_is_given_and_withdrawn_on_the_page(club, serve, browser):
    node = club.found(allow=["open-profiles"]).join({"f0": 5})
    access = serve(node)
    with watched_page(browser, access) as page:
        page.goto(access.link)
        visit(page, "Privacy")
        expect(page.get_by_text("No contribution has left this device.")).to_be_visible()
        press(page, "My ratings are ready")
        press(page, "Yes, contribute")
        expect(page.get_by_text(re.compile("masked bytes, covering 1 rating"))).to_be_visible()
        expect(page.locator(".amount")).to_contain_text(f"{node.privacy().epsilon_spent:.2f} of 4")

        press(page, "Turn on")
        press(page, "Cancel")
        expect(page.locator("button[aria-busy]")).to_have_count(0)
        assert node.privacy().sharing == []
        press(page, "Turn on")
        press(page, "Agree and turn on")
        expect(page.get_by_role("button", name="Turn off")).to_be_visible()
        assert node.privacy().sharing == ["open-profiles"]
        press(page, "Turn off")
        expect(page.get_by_role("button", name="Turn on")).to_be_visible()
        assert node.privacy().sharing == []

        club.organiser.amend(epsilon=8, abandon=True)
        visit(page, "Community")
        press(page, "Sync now")
        expect(page.locator("#notices")).to_contain_text("ε rose from 4 to 8")
        press(page, "Read the new terms")
        press(page.get_by_role("dialog"), "Agree")
        expect(page.locator("#notices")).to_be_empty()
        assert node.privacy().epsilon == 8

        page.get_by_text("Check the host's history").click()
        page.get_by_label("Another member's head").fill(f"1:{'0' * 64}")
        press(page, "Verify")
        expect(page.get_by_role("alert")).to_contain_text("head")
        page.get_by_label("Another member's head").fill(club.organiser.status().head)
        press(page, "Verify")
        expect(page.get_by_role("status")).to_contain_text("All is well")

        with page.expect_download() as download:
            press(page, "Download a backup")
            expect(page.get_by_role("dialog")).to_contain_text(node.backup_key())
            press(page, "I have written it down")
        press(page, "Leave")
        press(page.get_by_role("dialog"), "Leave")
        expect(page.get_by_label("Your invite")).to_be_visible()
        download.value.save_as(club.folder / "backup")
    access = serve(club.node())
    with watched_page(browser, access) as page:
        page.goto(access.link)
        page.get_by_label("Your backup key").fill(node.backup_key())
        page.locator("input[type=file]").set_input_files(club.folder / "backup")
        expect(titles(page)).to_have_text(["Film 0"])


def test_an_organiser_runs_the_club_and_others_words_stay_text(club, serve, browser):
    club.found(min_batch=2)
    access = serve(club.organiser)
    with watched_page(browser, access) as page:
        page.goto(access.link)
        visit(page, "Organise")
        press(page, "Make an invite")
        member = club.node()
        member.join(page.get_by_label("Send it privately").input_value(), name=MARKUP)
        member.propose([Item("odd", MARKUP, genres=(MARKUP,))])
        club.contributors(2)
        page.reload()
        expect(page.get_by_text(MARKUP)).to_have_count(3)
        press(page, "Admit")
        expect(page.get_by_text("Catalogue · 21 titles")).to_be_visible()
        press(page, "Close now")
        press(page, "Close it")
        expect(page.get_by_text("Being checked")).to_be_visible()
        press(page.locator(".line", has_text=MARKUP), "Revoke")
        expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
        press(page.get_by_role("dialog"), "Revoke")
        expect(page.get_by_text("Revoked")).to_be_visible()

        page.get_by_label("Search titles").fill("bold")
        expect(titles(page)).to_have_text([MARKUP])
        press(page, "More like this")
        expect(page.get_by_role("heading", level=1)).to_have_text(f"More like {MARKUP}")
        expect(page.locator("main :is(img, b)")).to_have_count(0)


def test_the_page_shows_the_trustees_and_asks_before_an_act_ends_a_round(club, serve, browser):
    club.found().contributors(2)
    trustee, first = club.trustees[0].status().member, club.round
    access = serve(club.organiser)
    with watched_page(browser, access) as page:
        page.goto(access.link)
        visit(page, "Organise")
        for answer in ("Cancel", "End it"):
            assert club.round.id == first.id
            press(page.locator(".line", has_text=trustee.id), "Revoke")
            press(page.get_by_role("dialog"), "Revoke")
            expect(page.get_by_role("dialog")).to_contain_text("ends round 1 without a sum")
            press(page.get_by_role("dialog"), answer)
        expect(page.get_by_text("Abandoned")).to_be_visible()

        newcomer = club.join(trustee=True, name=MARKUP).status().member
        page.reload()
        press(page, "Read the new terms")
        expect(page.get_by_role("dialog")).to_contain_text(f"{newcomer.fingerprint}, named “{MARKUP}”")
        press(page.get_by_role("dialog"), "Agree")
        expect(page.get_by_text("Sharing is paused")).to_have_count(0)

        club.organiser.sync()
        page.reload()
        press(page, "Abandon")
        club.organiser.abandon_round()
        press(page.get_by_role("dialog"), "Abandon it")
        expect(page.get_by_text("Round 2 is not under way")).to_be_visible()
        assert club.round.number == 3


def test_by_keyboard_on_a_phone_in_the_communitys_own_scale(club, serve, browser):
    long = Item("long", "Unbroken" * 40, creator="Name" * 30)
    node = club.found(seats=False, starter=film_starter(), catalogue=[long], scale="1:10").organiser
    node.rate("long", 10)
    access = serve(node)
    with watched_page(browser, access, viewport=PHONE, color_scheme="dark") as page:
        page.goto(access.link)
        expect(titles(page)).to_have_count(12)
        page.keyboard.press("/")
        page.keyboard.type("casablanca")
        expect(page.get_by_role("heading", level=1)).to_contain_text("casablanca")
        for _ in range(12):
            page.keyboard.press("Tab")
            if page.locator(".stars :focus").count():
                break
        for key in ["ArrowRight"] * 6 + ["Enter"]:
            page.keyboard.press(key)
        expect(page.get_by_text("You gave it 7")).to_be_visible()
        assert ("Casablanca", 3.5) in [(rated.title, rated.stars) for rated in node.ratings()]

        for view in (
            "Add ratings",
            "My ratings",
            "Watchlist",
            "Taste",
            "Privacy",
            "Community",
            "Organise",
            "Picks",
        ):
            page.get_by_role("button", name="More", exact=True).press("Enter")
            page.get_by_role("navigation").get_by_role("link", name=view, exact=True).press("Enter")
            expect(page).to_have_title(f"{view} · Likemind")
            expect(page.get_by_role("heading", level=1)).to_be_visible()
            assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"], view

        second = titles(page).nth(1).inner_text()
        page.get_by_role("button", name="Not interested").nth(1).press("Enter")
        expect(titles(page).nth(1)).not_to_have_text(second)
        expect(page.locator(".card").nth(1)).to_be_focused()
        page.keyboard.press("Control+z")
        expect(titles(page).nth(1)).to_have_text(second)
