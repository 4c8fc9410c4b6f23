"""Who learns what, in the words that a member sees before agreeing."""

from likemind.methods.neighbours.settings import Options, Settings


def disclosure(settings: Settings, options: Options) -> str:
    sentences = ["The ledger shows that you use the overlay, and the host and relays see your address."]
    if options.tips:
        sentences += _tips(settings)
    if options.tips and options.live:
        sentences.append(
            f"While you serve, any member can also ask an alias what it likes, and learn up to "
            f"{settings.answers:,} more likes from it, with their stars. Aliases that fall silent together "
            "can be linked."
        )
    if options.proposals:
        sentences.append(
            "Every member learns, without your name, the titles that you rated outside the catalogue, one "
            "title a message. A title that only you would know gives you away."
        )
    if options.tips or options.proposals:
        sentences.append(
            "It all travels through three relays, which keep it apart from your address and your key. They "
            "cannot if your first relay colludes with the last or with a storer, or if the host invites "
            "puppets. Where little else is sent, timing can also show what is yours."
        )
    if options.relay:
        sentences.append("While you serve, this device relays and stores for other members.")
    return " ".join(sentences)


def _tips(settings: Settings) -> list[str]:
    if settings.aliases == "one":
        shown = (
            f"Any member can read up to {settings.tips} items that you like, all under one alias, with "
            f"{settings.tables} hashes of your taste. Treat that as a published profile: someone who knows a "
            "few of your likes can find it."
        )
    else:
        shown = (
            f"Any member can read items that you like under {settings.tables} aliases, each with a hash of "
            f"your taste and up to {settings.tips} likes that no other of yours carries. Someone who knows "
            "some of your likes may recognise an alias, and learn its others. When an alias moves with its "
            "tips, they link it to its successor."
        )
    return [
        shown,
        f"This home never reveals more than {settings.lifetime_likes:,} likes to this community. Readers can "
        "keep what you withdraw, and nothing stops a member from making many aliases to push an item.",
    ]
