# pragma version 0.4.3
# pragma evm-version london
"""
@notice Admits accounts and gives their entries one order. It never looks inside an entry.
@dev A function that changes anything returns 0. Asked for what is done already, it changes nothing and
     returns the block in which that happened, so a client can always ask, and can always send again.
"""

ENTRY_BYTES: constant(uint256) = 65536
JOINING_BYTES: constant(uint256) = 1024
ENTRIES_A_DAY: constant(uint256) = 2000
BYTES_COUNTED_AS_AN_ENTRY: constant(uint256) = 2048
PAGE: constant(uint256) = 1000
DAY: constant(uint256) = 86400


# `newcomer` is the account that this entry admitted, if any. `ticket` then says whose account it is.
event Entry:
    position: uint256
    time: uint256
    head: bytes32
    newcomer: address
    ticket: bytes32[3]
    entry: Bytes[ENTRY_BYTES]


struct Account:
    admitted: uint256
    shut_out: uint256
    posted: uint256  # the day, and in the low 32 bits the entries on it


struct Invite:
    signer: address
    uses: uint256
    expires: uint256
    changed: uint256


deployed: public(uint256)
organiser: address
accounts: HashMap[address, Account]
invites: HashMap[bytes32, Invite]
height: uint256
head: bytes32
block_of: HashMap[bytes32, uint256]
places: HashMap[uint256, uint256]  # an entry's block, and in the low 32 bits its size


@deploy
def __init__():
    self.deployed = block.number
    self.organiser = msg.sender
    self.accounts[msg.sender].admitted = block.number


@external
def append(entry: Bytes[ENTRY_BYTES]) -> uint256:
    account: Account = self.accounts[msg.sender]
    assert account.admitted != 0 and account.shut_out == 0, (
        "This node is not a member; ask the organiser for an invite."
    )
    digest: bytes32 = sha256(entry)
    if self.block_of[digest] != 0:
        return self.block_of[digest]
    if msg.sender != self.organiser:
        posted: uint256 = max(account.posted, (block.timestamp // DAY) << 32)
        assert posted % 2**32 < ENTRIES_A_DAY, "A member may post 2,000 entries a day; try again tomorrow."
        self.accounts[msg.sender].posted = posted + 1 + len(entry) // BYTES_COUNTED_AS_AN_ENTRY
    position: uint256 = self._place(digest, len(entry))
    log Entry(
        position=position,
        time=block.timestamp,
        head=self.head,
        newcomer=empty(address),
        ticket=empty(bytes32[3]),
        entry=entry,
    )
    return 0


@external
def join(
    key: bytes32, v: uint256, r: bytes32, s: bytes32, ticket: bytes32[3], entry: Bytes[JOINING_BYTES]
) -> uint256:
    """
    @dev The invite signs the sender's account, so nobody who sees the transaction can reuse it.
    """
    if self.accounts[msg.sender].admitted != 0:
        assert self.block_of[sha256(entry)] != 0, "This key has joined before; join with a new one."
        return self.accounts[msg.sender].admitted
    invite: Invite = self.invites[key]
    assert invite.uses != 0, "The invite has been used up or cancelled; ask the organiser for a new one."
    assert block.timestamp < invite.expires, "The invite has expired; ask the organiser for a new one."
    assert ecrecover(keccak256(abi_encode(self, msg.sender)), v, r, s) == invite.signer, (
        "The invite was not given to this member; ask the organiser for a new one."
    )
    self.invites[key].uses = invite.uses - 1
    self.invites[key].changed = block.number
    self.accounts[msg.sender].admitted = block.number
    position: uint256 = self._place(sha256(entry), len(entry))
    log Entry(
        position=position,
        time=block.timestamp,
        head=self.head,
        newcomer=msg.sender,
        ticket=ticket,
        entry=entry,
    )
    return 0


@external
def open_invite(key: bytes32, signer: address, uses: uint256, expires: uint256) -> uint256:
    self._only_organiser()
    if self.invites[key].changed != 0:
        return self.invites[key].changed
    self.invites[key] = Invite(signer=signer, uses=uses, expires=expires, changed=block.number)
    return 0


@external
def close_invite(key: bytes32) -> uint256:
    self._only_organiser()
    if self.invites[key].uses == 0:
        return max(self.invites[key].changed, self.deployed)
    self.invites[key].uses = 0
    self.invites[key].changed = block.number
    return 0


@external
def shut_out(account: address) -> uint256:
    self._only_organiser()
    if self.accounts[account].shut_out != 0:
        return self.accounts[account].shut_out
    self.accounts[account].shut_out = block.number
    return 0


@view
@external
def page(start: uint256) -> DynArray[uint256, PAGE]:
    """
    @notice The places of the entries from `start` on, so that a reader searches no empty blocks.
    """
    places: DynArray[uint256, PAGE] = []
    for position: uint256 in range(start, max(start, min(self.height, start + PAGE)), bound=PAGE):
        places.append(self.places[position])
    return places


@internal
def _place(digest: bytes32, size: uint256) -> uint256:
    position: uint256 = self.height
    self.height = position + 1
    self.head = sha256(concat(self.head, convert(block.timestamp, bytes32), digest))
    self.block_of[digest] = block.number
    self.places[position] = block.number << 32 | size
    return position


@view
@internal
def _only_organiser():
    assert msg.sender == self.organiser, "Only the organiser can do that; ask them."
