"""Rates a title and prints picks through the HTTP API, with nothing but the standard library.

While `likemind --home HOME serve` runs: python examples/over_http.py HOME "the matrix" 4.5
"""

import json
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

home, title, rating = sys.argv[1:]
access = json.loads(Path(home, "api.json").expanduser().read_text())
direct = build_opener(ProxyHandler({}))  # a proxy would see the token and the ratings


def call(path, body=None):
    headers = {"Authorization": f"Bearer {access['token']}", "Content-Type": "application/json"}
    request = Request(f"{access['url']}/api/{path}", body and json.dumps(body).encode(), headers)
    try:
        with direct.open(request) as response:
            return json.load(response)
    except HTTPError as failure:
        sys.exit(json.load(failure)["error"])


rated = call("rate", {"item": title, "rating": float(rating)})
print(f"Rated {rated['label']}.")
for pick in call("recommend?n=5"):
    reason = f"because you liked {pick['because'][0]}" if pick["because"] else pick["source"]
    print(f"{pick['label']}: {reason}")
