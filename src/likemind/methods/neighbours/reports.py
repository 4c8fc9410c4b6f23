"""What `status` and `privacy` say about `neighbours`."""

from collections.abc import Iterator

from likemind.device.device import Device
from likemind.methods.neighbours.disclosure_log import labels_sent
from likemind.methods.neighbours.entries import HashTables
from likemind.methods.neighbours.proposals import LONG_ENOUGH, labels_proposed
from likemind.methods.neighbours.sharing import ASKED, HASHES_SENT, Sharing
from likemind.protocol.state import State
from likemind.protocol.wire import short


def status(sharing: Sharing, state: State, organises: bool) -> list[str]:
    lines = list(_member_lines(sharing, state))
    if (contact := sharing.contact) and (sharing.consent or organises or sharing.aliases.all()):
        lines.append(contact.reason or f"Relays online at the last contact: {contact.relays}.")
        if contact.dropped:
            counts = (
                f"{count:,} {fault.replace('_', ' ')}" for fault, count in sorted(contact.dropped.items())
            )
            lines.append(f"Packets dropped: {', '.join(counts)}.")
    if organises:
        lines += _proofs(sharing.device, state)
    return lines


def disclosed(device: Device) -> list[str]:
    database = device.home.database
    lists = {
        "Likes given as tips, under aliases": labels_sent(database, answered=False),
        "Likes given in live answers, under aliases": labels_sent(database, answered=True),
        "Items asked about, anonymously": device.home.recall(ASKED, list[str]) or [],
        "Items proposed, anonymously": labels_proposed(database),
    }
    lines = ["That you use the overlay, on the ledger; your address, to the host and to relays."]
    if device.home.recall(HASHES_SENT, bool):
        lines.append("Hashes of your taste, under aliases.")
    return lines + [
        f"{what} ({len(labels):,}): {'; '.join(labels)}." for what, labels in lists.items() if labels
    ]


def _member_lines(sharing: Sharing, state: State) -> Iterator[str]:
    aliases, options = sharing.aliases.all(), sharing.options
    current = [alias for alias in aliases if alias.current]
    if withdrawing := sum(not alias.card for alias in aliases):
        yield f"Records still to be withdrawn: {withdrawing}, at the next sync."
    if options.proposals and (waiting := len(sharing.proposer.waiting())):
        yield f"Items to propose: {waiting:,}. They go once there are {LONG_ENOUGH}, or after a week."
    if not options.tips:
        return
    if not state.part(HashTables).functions:
        needs = "a model that tells tastes apart" if sharing.settings.space == "taste" else "a catalogue"
        yield f"Waiting for the host to publish hash functions, which need {needs}."
    elif not current:
        yield (
            "You are in no bucket yet. That takes ratings of well-known items, hash functions that fit this "
            "node's model, and a sync."
        )
    else:
        published = sum(alias.published for alias in current)
        yield f"Records published: {published} of {len(current)}. Aliases found: {len(sharing.met()):,}."
        if options.live and not sharing.endpoints:
            yield "Live answers are given only while this node keeps running, with enough relays online."


def _proofs(device: Device, state: State) -> list[str]:
    from likemind.methods.neighbours.duties import overlay_database
    from likemind.methods.neighbours.overlay.post import received_proofs

    with overlay_database(device.home, device.home.joined) as database:
        caught = received_proofs(database)
    return [
        f"{state.label(member)} signed for a record and then denied having it, as a proof shows; "
        f"revoke member {short(member)}."
        for member, key in state.part(HashTables).overlay_keys.items()
        if key in caught
    ]
