import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from likemind.cli import app
from likemind.lab.demo.films import made_up_members
from tests.clubs import free_address

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(guide):
    text = (ROOT / "docs" / guide).read_text(encoding="utf-8")
    return [line for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL) for line in block.splitlines()]


def write_what_the_guides_name(folder):
    """A folder of this name is read in place of the download."""
    starter, dataset = folder / "ml-latest-small", made_up_members(100, np.random.default_rng(0))
    starter.mkdir()
    films = [(n, item) for n, item in enumerate(dataset.items) if item.title != "Past Lives"]
    movies = [f'{n},"{item.label}",{item.genres[0]}|Comedy' for n, item in films]
    (starter / "movies.csv").write_text("\n".join(["movieId,title,genres", *movies]), encoding="utf-8")
    profiles = dataset.profiles
    ratings = [
        f"{m},{i},{s}" for m, i, s in zip(profiles.owners, profiles.items, profiles.stars, strict=True)
    ]
    (starter / "ratings.csv").write_text("\n".join(["userId,movieId,rating", *ratings]))
    with zipfile.ZipFile(folder / "letterboxd.zip", "w") as export:
        export.writestr(
            "ratings.csv",
            "Date,Name,Year,Letterboxd URI,Rating\n2024-01-05,Heat,1995,https://boxd.it/a,4.5\n",
        )


@pytest.mark.skipif(not shutil.which("bash"), reason="The guides are written for a POSIX shell.")
def test_the_guides_commands_work_in_order(terminal, tmp_path):
    write_what_the_guides_name(tmp_path)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(home, line, **variables):
        environment = {**os.environ, "PATH": path, "LIKEMIND_HOME": str(tmp_path / home), **variables}
        done = subprocess.run(
            ["bash", "-c", line], cwd=tmp_path, env=environment, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"
        return done.stdout

    # The last command announces an address that is only an example, so it comes after the member's.
    create, serve, *organising, move = commands_in("organising.md")
    with ExitStack() as stack:
        run("host", f"{create} --listen {free_address()}")
        stack.enter_context(terminal.serving("host", *shlex.split(serve)[2:]))
        _, invite, *_ = [run("host", line) for line in organising]
        outputs = {line: run("member", line, INVITE=invite.strip()) for line in commands_in("members.md")}
        run("host", move)
    assert "you liked" in outputs["likemind recommend -n 5"]
    assert "The Holdovers" in (tmp_path / "ratings.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_link_on_a_page_exists(page):
    text = page.read_text(encoding="utf-8")
    for line in re.findall(r"(?:^|`|\$ |\$\()likemind ([^`\n#|)]*)", text, re.MULTILINE):
        command, words = app, re.sub(r"--home \S+", "", line).split()
        while hasattr(command, "commands") and words and re.fullmatch("[a-z]+", words[0]):
            assert words[0] in command.commands, line
            command = command.commands[words.pop(0)]
        known = {
            "--help",
            *(name for option in command.params for name in option.opts + option.secondary_opts),
        }
        assert set(re.findall(r"(?<!\S)--[a-z0-9-]+", " ".join(words))) <= known, line
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / link).exists(), link
