"""Limits on what other members send over the overlay, and on what a node keeps for them."""

from likemind.limits import DAY

# With fewer relays online, besides the host and the node itself, a node sends nothing anonymous.
MIN_RELAYS = 6

# Every datagram has exactly this size, which crosses any Internet path without being fragmented.
DATAGRAM_BYTES = 1_232
MAX_PAYLOAD_BYTES = 896
MAX_MESSAGE_BYTES = 896
# A renewal travels as a message, which has to hold the whole signed record.
MAX_RENEWED_PAYLOAD_BYTES = 768

MAX_CLOCK_SKEW_SECONDS = 300
MAX_PRESENCE_SECONDS = 3_600
MAX_LIFETIME_SECONDS = 30 * DAY
# Real and planted records share it, so that a storer cannot tell them apart by their expiry.
USUAL_LIFETIME_SECONDS = 14 * DAY
# An origin adds up to this share to a lifetime, so that equal expiries do not link its aliases.
EXPIRY_BLUR = 0.25
MAX_HOLD_SECONDS = DAY

MAX_LINKS_PER_MEMBER = 16
MAX_RECENT_HELLOS_PER_MEMBER = 1_024
MAX_REQUESTS_IN_PROGRESS = 256
MAX_CIRCUITS_PER_LINK = 1_024
MAX_CIRCUITS = 16_384
MAX_IDLE_SECONDS = 120

MAX_RECORDS_PER_BUCKET = 2_048
MAX_RECORDS_PER_LAST_HOP = 8_192
MAX_RECORDS = 262_144

# Messages in an inbox, and messages and records that a relay holds for later.
MAX_WAITING_PER_HOP = 4_096
MAX_WAITING = 65_536
MAX_REMEMBERED_ANSWERS = 1_024
