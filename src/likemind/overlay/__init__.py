"""An anonymous store and message service among a community's members. It knows nothing of ratings."""

from likemind.overlay.context import Settings
from likemind.overlay.facade import Endpoint, Overlay
from likemind.overlay.keys import alias_key, new_secret, public_key
from likemind.overlay.paths import TooFewRelays
from likemind.overlay.peer import Publication, Status
from likemind.overlay.post import received_proofs, take_messages
from likemind.overlay.proofs import verify_proof
from likemind.overlay.roster import Roster
from likemind.overlay.statements import Record

__all__ = [
    "Endpoint",
    "Overlay",
    "Publication",
    "Record",
    "Roster",
    "Settings",
    "Status",
    "TooFewRelays",
    "alias_key",
    "new_secret",
    "public_key",
    "received_proofs",
    "take_messages",
    "verify_proof",
]
