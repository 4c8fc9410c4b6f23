"""The one place where trust in an entry is decided, whatever the back end.

1. The first entry is the charter, and its hash is the community's id.
2. Every record extends the chain. An entry that breaks a rule changes nothing else.
3. An entry is signed, names this community, and names a head of this history.
4. Its author may take its action, and has not used its sequence number or a later one.
5. The ledger's clock never runs backwards.
"""

from likemind.community.action import Act, require
from likemind.community.entries import Record, entry_hash, next_head, read_entry
from likemind.community.membership import Found
from likemind.community.state import State
from likemind.errors import Refused
from likemind.limits import community as limits
from likemind.limits.units import DAY

FORKED = "The entry's author saw a different history of this community."


def begin(time: int, entry: bytes) -> State:
    body = read_entry(entry)
    if not isinstance(body.action, Found):
        raise Refused("The ledger does not begin with a charter.")
    state = body.action.begin(Act(body.author, time, entry_hash(entry)))
    extend(state, time, entry)
    return state


def fold(state: State, record: Record, verify: bool = True) -> str | None:
    """Take in the next record. Returns why its entry was invalid, if it was."""
    fault = None
    try:
        apply(state, record.time, record.entry, verify)
    except Refused as refusal:
        fault = str(refusal)
    extend(state, record.time, record.entry)
    return fault


def extend(state: State, time: int, entry: bytes) -> None:
    state.heads += next_head(state.head, time, entry)
    state.time = max(state.time, time)


def apply(state: State, time: int, entry: bytes, verify: bool = True) -> None:
    """Carry out the entry, or raise `Refused` and change nothing."""
    time = max(state.time, time)
    body = read_entry(entry, verify)
    require(body.community == state.community, "The entry belongs to another community.")
    require(body.height > 0 and state.head_at(body.height) == body.head, FORKED)
    day = time // DAY
    if body.action.by == "newcomer":
        require(body.author not in state.members, "This key has joined before; join with a new one.")
    else:
        require(state.is_member(body.author), "This node is not a member; ask the organiser for an invite.")
        author, organises = state.members[body.author], body.author == state.organiser
        require(organises or body.action.by == "member", "Only the organiser can do that; ask them.")
        require(body.sequence > author.sequence, "The entry was sent before, or has been overtaken.")
        require(
            organises or author.day != day or author.entries_that_day < limits.ENTRIES_A_DAY,
            f"A member may post {limits.ENTRIES_A_DAY:,} entries a day; try again tomorrow.",
        )
    body.action.apply(state, Act(body.author, time, entry_hash(entry)))
    author = state.members[body.author]
    earlier = author.entries_that_day if author.day == day else 0
    author.entries_that_day = earlier + 1 + len(entry) // limits.BYTES_COUNTED_AS_AN_ENTRY
    author.sequence, author.day = body.sequence, day
