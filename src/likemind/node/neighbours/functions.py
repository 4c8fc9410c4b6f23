"""The organiser issues hash functions; each member checks them before hashing a profile with them."""

from functools import lru_cache

import numpy as np

from likemind.blobs.cid import cid_of
from likemind.community.hashing import HashFunction, PublishFunctions
from likemind.errors import Missing, Unreachable, Untrustworthy
from likemind.limits.units import DAY
from likemind.methods.model.model import Model
from likemind.methods.neighbours.functions import due_functions
from likemind.methods.neighbours.settings import Settings
from likemind.methods.spaces import CentredRatings, Space, TasteSpace
from likemind.roles.party import Party

# `basis` is NULL if it did not agree with the model that `recipe` names.
SCHEMA = "CREATE TABLE IF NOT EXISTS neighbours_bases (cid TEXT PRIMARY KEY, recipe TEXT, basis BLOB)"


def issue_functions(
    party: Party, settings: Settings, random: np.random.Generator, regardless: bool = False
) -> list[HashFunction]:
    """Queue those that are due. Members get a day to follow each refresh before the next."""
    state, part = party.state, party.state.hashing
    complete = len(part.functions) == settings.tables
    if complete and not regardless and party.clock() < part.refreshed + DAY:
        return []
    on_ratings = CentredRatings(state.catalogue_size), None, None
    found = on_ratings if settings.space == "ratings" else _publishable(party.commons.model)
    if found is None or not state.catalogue_size:
        return []
    space, blob, cid = found
    members = len(part.overlay_keys)
    due = due_functions(part.functions, part.issued, settings, members, space, cid, random, regardless)
    if due or not complete:
        party.queue(PublishFunctions(tuple(due), settings.tables), [blob] if blob else [])
    return due


def usable_functions(party: Party, settings: Settings) -> dict[HashFunction, Space]:
    """Those that reveal no more than the charter says, each with its space."""
    state, database = party.state, party.commons.database
    database.ensure(SCHEMA)
    bases = state.hashing.live_blobs() if settings.space == "taste" else set()
    spaces: dict[str | None, Space | None] = {cid: _checked_space(party, cid) for cid in bases}
    dead = [row for row in database.rows("SELECT cid FROM neighbours_bases") if row[0] not in bases]
    database.run_many("DELETE FROM neighbours_bases WHERE cid = ?", dead)
    most_bits, usable = settings.bits_among(len(state.members)), {}
    for table, function in state.hashing.functions.items():
        on_ratings = settings.space == "ratings" and function.basis is None
        space = CentredRatings(function.dimension) if on_ratings else spaces.get(function.basis)
        if (
            space
            and space.dimension == function.dimension
            and function.bits <= most_bits
            and table < settings.tables
        ):
            usable[function] = space
    return usable


def _checked_space(party: Party, cid: str) -> TasteSpace | None:
    """A basis counts once it has agreed with this node's own model, even after the model moves on."""
    commons = party.commons
    for recipe, blob in commons.database.rows(
        "SELECT recipe, basis FROM neighbours_bases WHERE cid = ?", cid
    ):
        if blob or recipe == commons.recipe:
            return TasteSpace.decode(blob) if blob else None
    own, space = TasteSpace.of(commons.model), None
    if own is None:
        return None
    try:
        # Room for the rows that the host's rounding kept and this node's did not.
        blob = party.blobs.get(cid, 64 + party.state.catalogue_size * own.basis[0].nbytes)
        space = TasteSpace.decode(blob)
    except Missing, Unreachable:  # the other functions go on, and this one is tried again
        return None
    except Untrustworthy as error:
        party.problems.append(f"Some hash functions are left out. {error}")
    agreed = space if space and space.agrees_with(own) else None
    row = cid, commons.recipe, agreed.encode() if agreed else None
    commons.database.run("REPLACE INTO neighbours_bases VALUES (?, ?, ?)", *row)
    return agreed


@lru_cache(maxsize=1)
def _publishable(model: Model) -> tuple[Space, bytes, str] | None:
    """Remembered, since a serving host asks every second."""
    space = TasteSpace.of(model)
    if space is None:
        return None
    blob = space.encode()
    return space, blob, cid_of(blob)
