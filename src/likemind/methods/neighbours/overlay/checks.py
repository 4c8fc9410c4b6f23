"""Secret checks of storers, and getting the resulting proofs to the organiser."""

import asyncio

from .context import Context
from .keys import new_secret
from .limits import USUAL_LIFETIME_SECONDS
from .lookups import Lookups
from .post import Post
from .statements import Proof, Receipt, parse
from .wire import decode


class Accusations:
    """The first proof that this node found against each storer, kept until it is on its way to the host."""

    def __init__(self, context: Context, post: Post) -> None:
        self._context = context
        self._database = context.database
        self._post = post
        self._reporting = asyncio.Lock()

    def add(self, proof: bytes) -> None:
        storer = parse(decode(proof, Proof).receipt, Receipt).content.storer
        self._database.run(
            "INSERT OR IGNORE INTO overlay_accusations (storer, proof) VALUES (?, ?)", storer, proof
        )

    def proofs(self) -> list[bytes]:
        return [row[0] for row in self._database.rows("SELECT proof FROM overlay_accusations")]

    async def report(self) -> None:
        """Anonymously and after a delay: a proof may be about one of this member's own aliases."""
        context = self._context
        async with self._reporting:
            sql = "SELECT storer, proof FROM overlay_accusations WHERE NOT reported"
            for storer, proof in self._database.rows(sql):
                if await self._post.send(
                    context.members.host, proof, context.settings.proof_hold, is_proof=True
                ):
                    self._database.run("UPDATE overlay_accusations SET reported = 1 WHERE storer = ?", storer)


async def check(lookups: Lookups, bucket: bytes, pause: float) -> None:
    """Plants a throwaway record, which looks like a withdrawn one, and reads it back over another circuit."""
    await lookups.put(new_secret(), bucket, b"", USUAL_LIFETIME_SECONDS)
    await asyncio.sleep(pause)
    await lookups.get(bucket)
