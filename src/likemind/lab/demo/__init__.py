"""A whole community in one process, on loopback, and what one of its members saw."""

import dataclasses
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from msgspec import Struct

from likemind.adapters.server import listen_on
from likemind.catalogue.formats.datasets import Dataset, read_dataset
from likemind.device.home import Servers
from likemind.errors import BadInput, NotReady, Parameter
from likemind.lab.demo.films import made_up_members
from likemind.lab.demo.stage import Progress, Stage
from likemind.lab.evaluation.saving import LONGEST_LIST, Saver
from likemind.lab.measure import Lists
from likemind.maths.ranking import NO_ITEM
from likemind.member.ranker import Pick
from likemind.member.ratings import Rated
from likemind.member.status import PrivacyReport
from likemind.methods import DEFAULT_METHOD
from likemind.methods.registry import METHODS, method_class, runnable
from likemind.node import Node
from likemind.organiser.gateway import hosting

MADE_UP_MEMBERS = 200
NEWCOMERS = 100
SHOWN = 5


class Demo(Struct, frozen=True):
    """`picks` are the featured member's, by method. `took_part` counts each method's members.

    `left_out` says, for each default method that could not run, what to install.
    """

    made_up: bool
    members: int
    items: int
    member: str
    favourites: list[Rated]
    picks: dict[str, list[Pick]]
    took_part: dict[str, int]
    privacy: PrivacyReport
    left_out: dict[str, str]


def demo(
    ratings: str | os.PathLike[str] | None = None,
    *,
    members: int | None = None,
    methods: Sequence[str] = (),
    save: str | os.PathLike[str] | None = None,
    ledger: str | None = None,
    ipfs: str | None = None,
    progress: Progress = lambda label, done, total: None,
) -> Demo:
    """Without `ratings` the members are made up. The default method always runs."""
    wanted = methods or ([] if ratings else [name for name in METHODS if method_class(name).in_plain_demo])
    left_out = {name: why for name in wanted if not methods and (why := method_class(name).lacking())}
    others = [runnable(name) for name in wanted if name not in (DEFAULT_METHOD, *left_out)]
    others.sort(key=lambda method: method.last_in_demo)
    dataset = _members(ratings, members)
    saver = Saver(Path(save), dataset, with_predictions=False) if save else None
    with tempfile.TemporaryDirectory(prefix="likemind-demo-") as folder:
        stage = Stage(Path(folder), dataset, _typical_member(dataset), Servers(ledger, ipfs), progress)
        with stage.community({method.name: method.demo_settings for method in others}):
            took_part = {}
            for method in dict.fromkeys([method_class(DEFAULT_METHOD), *others]):
                group = took_part[method.name] = method.perform(stage)
                if saver:
                    saver.save(method.name, dataset.profiles, _lists(stage, method.name, group), None)
            with stage.visit(stage.featured) as node:
                return Demo(
                    not ratings,
                    stage.members,
                    len(dataset.items),
                    dataset.members[stage.featured],
                    node.ratings()[:SHOWN],
                    {name: _picks(node, name, SHOWN) for name in took_part},
                    {name: len(group) for name, group in took_part.items()},
                    node.privacy(),
                    left_out,
                )


@contextmanager
def open_club(
    ratings: str | None, members: int | None, app: str, progress: Progress
) -> Iterator[tuple[Stage, str]]:
    """The club once it has a model, and a link by which a browser on this computer joins it."""
    dataset = _members(ratings, members)
    with tempfile.TemporaryDirectory(prefix="likemind-demo-") as folder:
        stage = Stage(Path(folder), dataset, _typical_member(dataset), Servers(), progress)
        organiser = stage.organiser
        with stage.community({}), hosting(organiser.device, listen_on("127.0.0.1:0"), plain=True) as address:
            stage.run_rounds()
            organiser.amend(proxy=f"http://{address}", app=app)
            yield stage, organiser.invite_link(organiser.invite(NEWCOMERS)) or ""


def _members(ratings: str | os.PathLike[str] | None, count: int | None) -> Dataset:
    if count is not None and count < 2:
        raise BadInput(t"A sum needs at least two members; pass a larger {Parameter('members')}.")
    if ratings:
        return _first_members(read_dataset(ratings), count)
    # The seed only invents ratings. Keys, masks and noise come from the system, as in any community.
    return made_up_members(count or MADE_UP_MEMBERS, np.random.default_rng(1))


def _first_members(dataset: Dataset, count: int | None) -> Dataset:
    kept = np.arange(min(count or len(dataset.members), len(dataset.members)))
    if len(kept) < 2:
        raise BadInput("A sum needs at least two members; give a file with more.")
    return dataclasses.replace(
        dataset, members=dataset.members[: len(kept)], profiles=dataset.profiles.rows(kept), times=None
    )


def _typical_member(dataset: Dataset) -> int:
    """The one with the median number of ratings."""
    lengths = np.diff(dataset.profiles.starts)
    return int(np.argsort(lengths, kind="stable")[len(lengths) // 2])


def _picks(node: Node, method: str, count: int) -> list[Pick]:
    try:
        return node.recommend(count, method=method)
    except NotReady:  # such as a member whose bucket was too small to release
        return []


def _lists(stage: Stage, method: str, members: list[int]) -> Lists:
    position = {item.id: position for position, item in enumerate(stage.dataset.items)}
    items, scores = np.full((stage.members, LONGEST_LIST), NO_ITEM), np.zeros((stage.members, LONGEST_LIST))
    for member in stage.track(members, f"Members rank by {method}"):
        with stage.visit(member) as node:
            picks = _picks(node, method, LONGEST_LIST)
        items[member, : len(picks)] = [position[pick.id] for pick in picks]
        scores[member, : len(picks)] = [pick.score for pick in picks]
    return Lists(items, scores)
