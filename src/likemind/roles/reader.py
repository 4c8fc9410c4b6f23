"""Brings the commons up to the ledger. Each node unmasks the sums and builds the model for itself."""

from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from likemind.blobs.port import Blobs
from likemind.community.cataloguing import Renaming
from likemind.community.rounds import MODEL, Round
from likemind.community.state import State
from likemind.community.wire import decode, encode
from likemind.errors import Missing, Refused, Untrustworthy
from likemind.items.item import Item
from likemind.limits.sums import MOST_STARTER_BYTES
from likemind.privacy import masking
from likemind.privacy.encoding import Release, is_plausible
from likemind.roles.commons import Commons


def update_commons(commons: Commons, state: State, blobs: Blobs) -> list[str]:
    """Returns what failed a check. That is left out, and tried again next time."""
    if commons.database.value("SELECT charter FROM charter") != encode(state.charter):
        commons.database.run("REPLACE INTO charter VALUES (1, ?)", encode(state.charter))
    _extend_catalogue(commons, state, blobs)
    problems = []
    released = [round for round in state.rounds_on(MODEL) if round.phase == "released"]
    for round in released:
        if commons.is_plausible(round.id) is None:
            try:
                release = fetch_release(round, blobs)
            except (Missing, Untrustworthy) as error:
                # Nobody can mend a share that was never uploaded, so a later round ends the complaint.
                if round is released[-1] or isinstance(error, Untrustworthy):
                    problems.append(f"Round {round.number} is left out of the model. {error}")
            else:
                row = round.id, is_plausible(release), release.total.tobytes()
                commons.database.run("REPLACE INTO sums VALUES (?, ?, ?)", *row)
    _rebuild_model(commons, state, blobs)
    return problems


def fetch_release(round: Round, blobs: Blobs) -> Release:
    """The noisy sum of a released round, from the total and the shares that its trustees signed."""
    size = round.layout.length * masking.WORD.itemsize
    shares = [blobs.get(cid, size) for cid in round.shares.values()]
    return _release(
        round, masking.unmask(blobs.get(round.total, size), shares, round.layout.length).tobytes()
    )


def _release(round: Round, total: bytes) -> Release:
    cells = np.frombuffer(total, "<i4")
    return Release(round.layout, round.privacy, len(round.trustees), round.size, round.catalogue_size, cells)


def _extend_catalogue(commons: Commons, state: State, blobs: Blobs) -> None:
    first, held = 0, len(commons.catalogue)
    for addition in state.additions:
        if first >= held:
            # The length is part of the shape, so that a longer list is refused before it is built.
            length = Meta(min_length=addition.items, max_length=addition.items)
            items = _catalogue_part(blobs.get(addition.blob), Annotated[list[Item], length])
            with commons.database.transaction():
                if len(commons.catalogue) == first:  # or another process was quicker
                    commons.catalogue.extend(items)
        first += addition.items
    for step in range(commons.catalogue.renamings, len(state.renamings)):
        commons.catalogue.rename(step, _catalogue_part(blobs.get(state.renamings[step]), Renaming))


def _catalogue_part(blob: bytes, shape: Any) -> Any:
    try:
        return decode(blob, shape, "Part of the catalogue")
    except Refused as refusal:
        raise Untrustworthy(f"{refusal} Tell the organiser.") from refusal


def _rebuild_model(commons: Commons, state: State, blobs: Blobs) -> None:
    rounds = [round for round in state.rounds_on(MODEL) if commons.is_plausible(round.id)]
    recipe = f"{state.starter} {[round.number for round in rounds]} {state.catalogue_size}"
    if recipe == commons.recipe or not (state.starter or rounds):
        return
    from likemind.methods.model.building import build_model  # slow to import, and seldom needed

    database = commons.database
    starter = database.value("SELECT starter FROM starters WHERE cid = ?", state.starter)
    if state.starter and starter is None:
        starter = blobs.get(state.starter, MOST_STARTER_BYTES)
        database.run("REPLACE INTO starters VALUES (?, ?)", state.starter, starter)
    releases = [_release(r, database.value("SELECT total FROM sums WHERE round = ?", r.id)) for r in rounds]
    items = commons.catalogue.get(range(state.catalogue_size))
    model = build_model(starter, releases, state.catalogue_size, state.charter.scale.lowest, items)
    with database.transaction():
        database.run("DELETE FROM model")
        database.run("INSERT INTO model VALUES (?, ?)", recipe, model.to_bytes())
