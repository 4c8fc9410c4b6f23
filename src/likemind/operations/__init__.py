"""The one table of what a page or an app can ask of a node. It knows nothing of how requests arrive."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta

from likemind import limits
from likemind.catalogue.item import Item
from likemind.member.backup import Backups
from likemind.member.ballots import Change
from likemind.member.consent import Belonging
from likemind.member.matches import Matches
from likemind.member.picks import Picks
from likemind.member.polls import Polling
from likemind.member.proposals import Proposals
from likemind.member.ratings import Ratings
from likemind.member.status import Reports
from likemind.member.sync import Syncing
from likemind.member.verify import Backends
from likemind.methods.neighbours.calls import NeighbourCalls
from likemind.operations import calls
from likemind.operations.calls import Count
from likemind.operations.operation import Operation, Upload
from likemind.organiser.curating import Curating
from likemind.organiser.founding import Founding
from likemind.organiser.governing import Governing
from likemind.protocol.charter import Settings

Text = Annotated[str, Meta(min_length=1, max_length=limits.MAX_ID_LENGTH, description="An id or a title.")]
Texts = Annotated[list[Text], Meta(max_length=limits.MOST_RESULTS)]
Named = Text | Item
Allowed = dict[str, Settings]
BACKUP = Upload("application/zip", "The file", limits.BACKUP_BYTES)

TOPICS = {
    "Rate": [
        Operation("POST", Ratings.rate, item=Named, typed=bool),
        Operation("POST", Ratings.unrate, item=Named),
        Operation("POST", Ratings.hide, item=Named),
        Operation("POST", Ratings.unhide, item=Named),
        Operation("GET", Ratings.ratings),
        Operation("GET", Ratings.hidden),
        Operation("GET", Ratings.search, text=Annotated[str, Meta(max_length=limits.MAX_ID_LENGTH)], n=Count),
        Operation("POST import", Ratings.import_file, takes=Upload(), path=Path, scale=str),
        Operation("GET", Ratings.export, gives="text/csv"),
        Operation("POST", Ratings.want, item=Named),
        Operation("POST", Ratings.unwant, item=Named),
        Operation("GET", Ratings.watchlist),
        Operation("POST", Ratings.undo, item=Text),
        Operation("GET", Matches.doubts),
        Operation("GET", Matches.matches),
        Operation("POST", Matches.match, item=Named, to=Text | None),
        Operation("POST", Matches.match_all, choices=dict[Text, Text | None]),
        Operation("POST", Proposals.propose, items=list[Named]),
    ],
    "Choose": [
        Operation("GET", calls.recommend),
        Operation("POST", Picks.estimate, items=Texts),
        Operation("GET", Picks.similar, item=Text, n=Count),
        Operation("GET", Picks.well_known, n=Count),
        Operation("GET", Picks.taste_map),
        Operation("GET", calls.genres),
        Operation("POST", Polling.open_poll, titles=Texts, genres=Texts),
        Operation("POST", Polling.ballot, changes=dict[Text, Change]),
        Operation("POST", Polling.vote, changes=dict[Text, Change]),
        Operation("POST", Polling.close_poll),
        Operation("POST", Polling.cancel_poll),
        Operation("GET", Polling.poll),
        Operation("GET", Polling.polls, n=Count),
        Operation("GET", NeighbourCalls.neighbours),
        Operation("POST", NeighbourCalls.ask_neighbours, items=Texts),
    ],
    "Belong": [
        Operation("GET", calls.community),
        Operation("GET", Reports.status),
        Operation("POST", calls.join),
        Operation("POST", calls.servers_needed),
        Operation("GET", calls.terms),
        Operation("POST", calls.agree),
        Operation("POST", Syncing.sync),
        Operation("POST", Backends.verify),
        Operation("POST", Backends.servers),
        Operation("GET", Reports.privacy),
        Operation("GET", calls.methods),
        Operation("POST", calls.share),
        Operation("POST", Belonging.unshare),
        Operation("POST", Belonging.leave),
        Operation("POST", calls.backup, gives="application/zip"),
        Operation("POST", Backups.backup_key),
        Operation("POST", Backups.restore, takes=BACKUP, path=Path),
        Operation("POST", Backups.resume),
    ],
    "Organise": [
        Operation(
            "POST",
            Founding.create,
            then=calls.created,
            starter=str,
            catalogue=list[Named],
            scale=str,
            allow=Allowed,
            tell=None,
        ),
        Operation("POST", Governing.amend, allow=Allowed, disallow=list[str]),
        Operation("POST", Governing.invite, then=calls.invited),
        Operation("POST", Governing.cancel_invite),
        Operation("GET", Reports.members),
        Operation("POST", Governing.revoke),
        Operation("POST", Curating.add_items, items=list[Named]),
        Operation("POST add-file", Curating.add_items, takes=Upload(), items=Path),
        Operation("POST", Curating.update_catalogue, items=list[Named]),
        Operation(
            "POST update-from-file",
            Curating.update_catalogue,
            takes=Upload(limit=limits.MAX_DATASET_BYTES),
            items=Path,
        ),
        Operation("GET", Proposals.proposals),
        Operation("POST", Curating.admit, numbers=list[int]),
        Operation("POST", Curating.decline, numbers=list[int]),
        Operation("POST", NeighbourCalls.refresh_hash_functions),
        Operation("GET", Reports.rounds),
        Operation("POST", Governing.open_round),
        Operation("POST", Governing.close_round),
        Operation("POST", Governing.abandon_round),
    ],
}
OPERATIONS = {operation.name: operation for operations in TOPICS.values() for operation in operations}
_FOR_A_COMPUTER = {*(each.name for each in TOPICS["Organise"]), "neighbours", "ask-neighbours", "resume"}
IN_A_BROWSER = {name: operation for name, operation in OPERATIONS.items() if name not in _FOR_A_COMPUTER}
