"""Limits on what members and hosts send each other."""

from likemind.limits.units import DAY, MIB

ENTRY_BYTES = 64 * 1024
ENTRIES_A_DAY = 2_000  # for each member but the organiser
BYTES_COUNTED_AS_AN_ENTRY = 2_048  # a long entry uses more of the day's quota
ENTRIES_IN_A_REQUEST = 200
REQUEST_BYTES = MIB  # of entries
PAGE_RECORDS = 2_000
PAGE_BYTES = 4 * MIB
LEDGER_RECORDS = 20_000_000

BLOB_BYTES = 128 * MIB
PARCEL_BLOBS = 200  # fetched in one request
PARCEL_BYTES = 4 * MIB
PARCELLED_BLOB_BYTES = MIB // 2  # copying a larger one costs more than its own round trip
UNCLAIMED_BLOB_BYTES = 128 * MIB  # for each member: uploaded, but named by no entry yet
UNCLAIMED_BLOBS = 2_000
UNCLAIMED_BLOB_SECONDS = DAY
CONNECT_SECONDS = 5
SILENCE_SECONDS = 60  # also for a whole handshake, or all the headers of a request or a reply
REQUEST_SECONDS = 30 * 60

NAME_LENGTH = 100
ADDRESS_LENGTH = 255
INVITE_LENGTH = 2_000
INVITE_USES = 1_000_000
INVITE_DAYS = 3_650
SEATS = 16
SMALLEST_EPSILON = 0.01
LARGEST_EPSILON = 100.0
LARGEST_DELTA = 1e-3
LARGEST_MIN_BATCH = 10_000
SETTINGS = 40  # for each method

CATALOGUE_ITEMS = 2_000_000
ADDITION_ITEMS = 20_000  # a longer list goes in several entries
PROPOSAL_ITEMS = 20  # in one entry
OPEN_PROPOSALS = 5_000  # for each member
SETTLED_PROPOSALS = 5_000  # in one entry
