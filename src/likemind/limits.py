"""Limits on untrusted input, by where it comes from. Sizes are in bytes, and times in seconds."""

MIB = 2**20
DAY = 24 * 60 * 60


# What members and hosts send each other.
ENTRY_BYTES = 64 * 1024
ENTRIES_A_DAY = 2_000  # for each member but the organiser
BYTES_COUNTED_AS_AN_ENTRY = 2_048  # a long entry uses more of the day's quota
ENTRIES_IN_A_REQUEST = 200
REQUEST_BYTES = MIB  # of entries
REFUSAL_BYTES = 1_000  # of the host's own words
PAGE_RECORDS = 2_000
PAGE_BYTES = 4 * MIB
LEDGER_RECORDS = 20_000_000
POLL_TITLES = 40
POLL_VOTERS = 200
POLLS_A_DAY = 50  # for each member

BLOB_BYTES = 128 * MIB
BLOBS_FETCHED_AT_ONCE = 200  # fetched in one request
BYTES_FETCHED_AT_ONCE = 4 * MIB
SMALL_BLOB_BYTES = MIB // 2  # copying a larger one costs more than its own round trip
SPARE_BLOB_BYTES = 32 * MIB  # that a member keeps for a host who may lose them
WANTED_BLOBS = 20_000  # that a restored host asks for at once
UNCLAIMED_BLOB_BYTES = 128 * MIB  # for each member: uploaded, but named by no entry yet
UNCLAIMED_BLOBS = 2_000
UNCLAIMED_BLOB_SECONDS = DAY
CONNECT_SECONDS = 5
SILENCE_SECONDS = 60  # also for a whole handshake, or all the headers of a request or a reply
REQUEST_SECONDS = 30 * 60
CHALLENGE_SECONDS = 10 * 60  # for which a proxy could hold a signed request back
NONCES_KEPT = 100_000  # under one challenge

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
LIVE_UPDATES = 24  # of the catalogue; the next must start afresh
PROPOSAL_ITEMS = 20  # in one entry
OPEN_PROPOSALS = 5_000  # for each member
SETTLED_PROPOSALS = 5_000  # in one entry


# Files, and the items that files and peers describe.
# Sizes are after unpacking. An IMDb export of 100,000 ratings is 20 MiB; MovieLens 32M is 840 MiB.
MAX_EXPORT_BYTES = 128 * MIB
MAX_HISTORY_BYTES = 512 * MIB  # Spotify's
MAX_DATASET_BYTES = 2048 * MIB
# IMDb's daily files grow by a tenth each year. The longest has 15 million rows, and the largest 1 GiB.
MAX_DAILY_FILE_BYTES = 4096 * MIB
MAX_DAILY_FILE_ROWS = 60_000_000
MAX_VOTED_TITLES = 3_000_000  # of 100 votes or more, as about 400,000 have
MAX_ARCHIVE_FILES = 20_000
MAX_EXPORT_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_LINE_LENGTH = 1_000_000
MAX_LINES_ABOVE_HEADER = 50

MAX_ID_LENGTH = 600
MAX_TITLE_LENGTH = 400
MAX_CREATOR_LENGTH = 150
MAX_GENRE_LENGTH = 60
MAX_KIND_LENGTH = 20
MAX_OUTSIDE_ID_LENGTH = 100
MAX_GENRES = 24
MAX_OUTSIDE_IDS = 24
MAX_VOTES = 10**10
MAX_CREDITS = 10
MAX_OTHER_TITLES = 12
MAX_YEAR = 9999

# Where more items than this share a title, only those with the same year and creator are compared.
MAX_NAMESAKES = 40
CHANGES_KEPT = 20  # for undoing
MAX_KEYS_SCANNED = 1_000  # in search of another spelling of one title


# A round's layout, a starter and a taste space, which all come from the host.
MOST_BLOCKS = 8
WIDEST_BASIS = 64
# 32 MB for each contribution.
LONGEST_VECTOR = 8_000_000
LARGEST_BATCH = 100_000_000
MOST_STARTER_BYTES = 64 * MIB
MOST_STARTER_DIMENSIONS = 256
MOST_STARTER_FACTORS = 2**25  # items times dimensions
MOST_STARTER_MEMBERS = 10**9


MOST_TASTE_DIMENSIONS = 256
LARGEST_COORDINATE = 1e6


# What an Ethereum or an IPFS node may send, and how long it may take.
URL_LENGTH = 2_000
SERVER_CONNECT_SECONDS = 3
ANSWER_SECONDS = 8  # of silence, where the node has only to look something up
WORK_SECONDS = 60  # of silence, where it searches its logs or writes to its disk
MESSAGE_LENGTH = 200  # of a node's own words in an error

RPC_REPLY_BYTES = 64 * MIB
LOG_BLOCKS = 1_000  # in one request; halved while the node refuses
MOST_CONFIRMATIONS = 1_000
FINALITY_SECONDS = 120.0  # without progress; the entry then stays queued
SENDINGS = 3  # again, of a transaction that the node drops or declines

KUBO_REPLY_BYTES = MIB  # other than a blob
SEARCH_SECONDS = 10.0  # for a blob, or for its next chunk
HURRY = 5  # times less, once a search in this sync has failed
LATE_BLOB_SECONDS = DAY  # a blob that nobody offers counts as lost after this
COPYING_SECONDS = 20  # that one sync spends on copying others' blobs

FAULTS_NAMED = 20


# Requests to the local API, and backups.
API_REQUEST_BYTES = 32 * MIB  # a catalogue of 100,000 described items is 20 MiB
MOST_RESULTS = 10_000
MOST_GENRES_ASKED = 100
FILE_NAME_BYTES = 255
BROWSER_FILE_BYTES = 128 * MIB  # an export or a backup, which is read whole

# Sizes are after unpacking. A ledger of 100,000 entries is 60 MiB.
BACKUP_BYTES = 32 * 1024 * MIB
BACKUP_DATABASE_BYTES = 2000 * MIB
BACKUP_MANIFEST_BYTES = 64 * MIB


# A study's options, so that a slip of the finger does not start days of work.
MOST_FOLDS = 100
MOST_REPEATS = 1000
MOST_SEASONS = 100
