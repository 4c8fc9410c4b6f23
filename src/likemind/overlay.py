"""The anonymous overlay, for programs that use it directly. Its code is in `methods/neighbours/overlay`."""

from likemind.methods.neighbours.overlay.circuits import TooFewRelays
from likemind.methods.neighbours.overlay.facade import Endpoint, Overlay
from likemind.methods.neighbours.overlay.keys import Roster, alias_key, new_secret, public_key
from likemind.methods.neighbours.overlay.peer import Publication, Status
from likemind.methods.neighbours.overlay.post import received_proofs, take_messages
from likemind.methods.neighbours.overlay.statements import Record, verify_proof

__all__ = [
    "Endpoint",
    "Overlay",
    "Publication",
    "Record",
    "Roster",
    "Status",
    "TooFewRelays",
    "alias_key",
    "new_secret",
    "public_key",
    "received_proofs",
    "take_messages",
    "verify_proof",
]
