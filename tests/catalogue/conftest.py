import pytest

from tests.catalogue.samples import FILMS, member


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def loner(tmp_path):
    """A member with no catalogue."""
    with member(tmp_path / "loner") as node:
        yield node


@pytest.fixture
def fan(tmp_path):
    with member(tmp_path / "fan", FILMS) as node:
        yield node
