from contextlib import ExitStack

import httpx
import pytest

from likemind.web.serving import serving_page


@pytest.fixture
def serve(club):
    """Serves a node's page until the test ends."""
    with ExitStack() as stack:
        yield lambda node: stack.enter_context(serving_page(node, 0))


@pytest.fixture
def api(serve):
    """A client, with the token, for a node's API."""
    with ExitStack() as stack:

        def connect(node):
            access = serve(node)
            headers = {"Authorization": f"Bearer {access.token}"}
            client = httpx.Client(base_url=f"{access.url}/api", headers=headers, timeout=120, trust_env=False)
            return stack.enter_context(client)

        yield connect
