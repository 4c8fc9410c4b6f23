"""Failures that a user can act on. Each message is one line: the cause, then the cure."""


class LikemindError(Exception):
    """The base of every error that Likemind raises on purpose."""


class BadInput(LikemindError):
    """The caller's file, argument or setting cannot be used. Nothing was changed."""


class NotReady(LikemindError):
    """Something else has to happen first, such as joining a community."""


class StorageFailed(LikemindError):
    """This device could not read or write its own files."""


class Unreachable(LikemindError):
    """The other side is away or busy. The same request may succeed later."""


class NotFinal(Unreachable):
    """The chain has the entry or its transaction, but has not confirmed it yet."""


class Refused(LikemindError):
    """The community's rules forbid this. The same request will fail again."""


class Missing(LikemindError):
    """A blob store answered, but does not hold the blob."""


class Late(Missing):
    """The blob may only be on a peer that is offline, so nothing should be given up over it yet."""


class Untrustworthy(LikemindError):
    """A host or a peer sent something that fails a check. It was not used."""
