import json
import re
import time
from contextlib import closing
from http.client import HTTPConnection

from tests.clubs import eventually, free_address


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def ids(response):
    return [each["id"] for each in ok(response)]


def test_a_member_joins_rates_and_gets_picks(club, api):
    club.found()
    node = club.node()
    client, invite = api(node), club.organiser.invite()
    assert ok(client.get("community")) is None
    assert client.get("recommend").status_code == 409

    terms = ok(client.post("join", json={"invite": invite, "preview": True}))
    assert "ε = 4" in " ".join(terms["paragraphs"])
    assert node.device.home.membership is None
    ok(client.post("join", json={"invite": invite, "seen": terms["digest"]}))

    assert ok(client.post("rate", json={"item": "film 0", "rating": 4.5}))["id"] == "f0"
    ok(client.post("hide", json={"item": "f1"}))
    assert ids(client.get("recommend", params={"n": 2})) == ["f2", "f3"]
    assert ids(client.get("recommend", params={"first_year": 1990, "last_year": 1991})) == ["f10", "f11"]
    assert ids(client.post("estimate", json={"items": ["f5", "f4"]})) == ["f5", "f4"]
    assert ids(client.get("hidden")) == ["f1"]
    ok(client.post("unhide", json={"item": "f1"}))
    assert ids(client.get("recommend", params={"n": 1})) == ["f1"]

    ok(client.post("sync", json={"ready": True}))
    assert [sent["ratings"] for sent in ok(client.get("privacy"))["contributions"]] == [1]
    assert ok(client.post("verify"))["faults"] == []
    assert ok(client.post("servers"))["ledger"] is None
    assert ids(client.get("well-known", params={"n": 1})) == ["f1"]
    ok(client.post("unrate", json={"item": "f0"}))
    assert ok(client.post("leave")) is True
    assert (node.device.home.membership, node.ratings()) == (None, [])


def test_consent_holds_only_for_the_terms_that_were_shown(club, api):
    member = club.found().join()
    client = api(member)
    club.organiser.amend(epsilon=5)
    shown = ok(client.post("agree", json={"preview": True}))
    club.organiser.amend(epsilon=50)
    assert client.post("agree", json={"seen": shown["digest"]}).status_code == 409
    assert member.privacy().epsilon == 4
    ok(client.post("agree", json={"seen": ok(client.post("agree", json={"preview": True}))["digest"]}))
    assert member.privacy().epsilon == 50


def test_an_organiser_creates_and_runs_a_community_while_serving(club, api):
    node = club.node()
    client = api(node)
    charter = {"name": "Shop", "listen": free_address(), "trustees": 2, "min_batch": 2, "scale": "1:10"}
    news = []
    with node.serve(every=0.05, tell=news.append):
        ok(client.post("create", json={**charter, "catalogue": [{"id": "SKU/1?", "title": "Kettle"}]}))
        eventually(lambda: any(line.startswith("Listening") for line in news))
        invited = ok(client.post("invite", json={"trustee": True}))
        assert invited["local"]
        trustee = club.node()
        trustee.join(invited["invite"], name="Trustee")
        trustee.propose(["Teapot", "Toaster"])
        first, _ = ok(client.get("proposals"))
        assert ids(client.post("admit", json={"numbers": [first["number"]]})) == ["Teapot"]
        assert ok(client.post("decline")) == 1
        assert ids(client.post("add-file", params={"name": "list.txt"}, content="Whisk\nTeapot\n")) == [
            "Whisk"
        ]
        change = ok(client.post("update-from-file", content="id,title,votes,mean\nSKU/1?,Kettles,9,8.2\n"))
        assert (change["added"], change["updated"], change["catalogue"]) == ([], 1, 3)
        assert "scale to 10" in change["notes"][0]
        assert ok(client.post("update-catalogue", json={"items": ["Whisk"]}))["updated"] == 0
        assert ok(client.post("rate", json={"item": "SKU/1?", "rating": 7}))["stars"] == 3.5

        eventually(lambda: trustee.sync(ready=True) and trustee.privacy().contributions)
        assert ok(client.post("agree"))["offer"]["fingerprints"][1] == trustee.status().member.fingerprint
        ok(client.post("sync", json={"ready": True}))
        assert client.post("close-round", json={"round": 7}).status_code == 409
        ok(client.post("close-round", json={"round": 1}))
        eventually(
            lambda: trustee.sync() and "released" in [each["phase"] for each in ok(client.get("rounds"))]
        )
        assert api(trustee).post("invite").status_code == 403
        ok(client.post("revoke", json={"member": "Trustee", "abandon": True}))
        assert [member["standing"] for member in ok(client.get("members"))] == ["active", "revoked"]


def test_files_go_in_and_out_and_leave_nothing_behind(club, api):
    node, copy, restored = club.node(), club.node(), club.node()
    client = api(node)
    table = "title,rating\n=1+1,8\nHeat (1995),many\n"
    report = ok(client.post("import", params={"scale": "1:10", "name": "mine.csv"}, content=table))
    assert (report["added"], [note["where"] for note in report["rejected"]]) == (1, ["line 3"])
    exported = client.get("export").text
    assert not re.search(r'(^|[,\n])"?=', exported)
    ok(api(copy).post("import", content=exported))
    key = ok(client.post("backup-key"))
    ok(api(restored).post("restore", params={"key": key}, content=client.post("backup").content))
    assert node.ratings() == copy.ratings() == restored.ratings()
    eventually(lambda: not any(club.folder.glob("*/transfer-*")))


BAD_REQUESTS = [
    ("POST", "rate", b"{", 400, "body is wrong"),
    ("POST", "rate", b"\xff", 400, "body is wrong"),
    ("POST", "rate", b'{"item": "f0", "stars": 4}', 400, "stars"),
    ("POST", "rate", b'{"item": "f0", "rating": 6}', 400, "off the scale"),
    ("POST", "rate", b'{"item": "No\\nsuch", "rating": 4}', 400, "No such"),
    ("POST", "rate", b'{"item": {"id": ""}, "rating": 4}', 400, "body is wrong"),
    ("POST", "join", b'{"invite": "hello"}', 400, "not an invite"),
    ("POST", "share", b'{"method": "gossip"}', 400, "no opt-in method"),
    ("POST", "import?name=../home.db", b"x", 400, "not a file's name"),
    ("POST", "import", b"\0\1\2", 400, "not a text file"),
    ("POST", "restore", b"x", 400, "in use"),
    ("GET", "recommend?n=many", None, 400, "`n`"),
    ("GET", "recommend?variety=nan", None, 400, "variety"),
    ("GET", f"recommend?first_year={10**30}", None, 400, "`first_year`"),
    ("GET", "recommend?genre=Polka", None, 400, "Polka"),
    ("GET", "rate", None, 405, "openapi.json"),
    ("GET", "nothing", None, 404, "openapi.json"),
]


def test_a_bad_request_gets_one_line_and_changes_nothing(club, api):
    member = club.found(seats=False).join({"f0": 5})
    client, before = api(member), member.export()
    for method, path, body, status, cause in BAD_REQUESTS:
        response = client.request(method, path, content=body)
        [line] = response.json()["error"].splitlines()
        assert (response.status_code, cause in line) == (status, True), line
    club.stop_host()
    assert client.post("sync").status_code == 503
    assert member.export() == before


def test_the_description_is_complete_and_fits_real_answers(club, api):
    club.found().organiser.rate("f0", 5)
    client = api(club.organiser)
    description = ok(client.get(client.base_url.join("/openapi.json")))
    schemas = description["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(description))) == set(schemas)

    def schema_of(part):
        schema = part["content"]["application/json"]["schema"]
        return schemas[schema.get("items", schema)["$ref"].split("/")[-1]]

    assert set(schema_of(description["paths"]["/api/rate"]["post"]["requestBody"])["required"]) == {
        "item",
        "rating",
    }
    for path in ("ratings", "recommend", "status", "privacy", "methods", "members", "rounds", "terms"):
        answer = ok(client.get(path))
        described = schema_of(description["paths"][f"/api/{path}"]["get"]["responses"]["200"])
        assert set(answer[0] if isinstance(answer, list) else answer) == set(described["properties"])


def test_a_misspelt_parameter_or_a_form_is_refused_and_not_misread(club, api):
    node = club.found(seats=False).organiser
    client = api(node)
    assert "`genres`" in client.get("recommend", params={"genres": "Comedy"}).json()["error"]
    assert "--data-binary" in client.post("import", files={"file": b"item,rating\nf0,5\n"}).json()["error"]
    assert node.ratings() == []


def test_a_connection_outlasts_the_five_seconds_for_which_clients_reuse_it(club, serve):
    access = serve(club.node())
    with closing(HTTPConnection(access.url.removeprefix("http://"), timeout=30)) as connection:
        for pause in (0, 5.5):
            time.sleep(pause)
            connection.request("GET", "/api/community", headers={"Authorization": f"Bearer {access.token}"})
            assert connection.getresponse().read() == b"null"


def test_a_poll(club, api):
    club.found(seats=False)
    clients = [api(club.join({"f1": stars})) for stars in (5, 4, 1)]
    poll = ok(clients[0].post("open-poll", json={"titles": ["f1"], "suggest": 1, "years": [1990, 1990]}))[
        "id"
    ]
    for client in clients:
        assert "outside" in ok(client.post("ballot", json={"poll": poll}))["disclosure"]
        ok(client.post("vote", json={"poll": poll, "changes": {"f10": {"stars": 4}}}))
    ok(clients[0].post("close-poll", json={"poll": poll}))
    for client in clients * 2:
        ok(client.post("sync"))
    titles = ok(clients[1].get("poll", params={"poll": poll}))["titles"]
    assert [(title["id"], title["stars"], title["hates"]) for title in titles] == [
        ("f10", 4, 0),
        ("f1", 3.3333, 1),
    ]
