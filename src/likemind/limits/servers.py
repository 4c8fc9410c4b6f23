"""Limits on what an Ethereum or an IPFS node may send, and on how long it may take."""

from likemind.limits.units import DAY, MIB

URL_LENGTH = 2_000
CONNECT_SECONDS = 3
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
