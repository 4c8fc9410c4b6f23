"""Every table of `neighbours`, by the file that holds it."""

# home.db

ALIASES = """
-- A row is `current` while the member's profile hashes to it. `expires` is set once it may have been seen.
CREATE TABLE IF NOT EXISTS neighbours_aliases (
    community BLOB, function INTEGER, bucket INTEGER, number INTEGER, bits INTEGER, secret BLOB, card BLOB,
    current INTEGER, published INTEGER, publish_at REAL, read_at REAL, expires REAL,
    PRIMARY KEY (community, function, bucket, secret))
"""
CACHE = """
CREATE TABLE IF NOT EXISTS neighbours_buckets (
    community BLOB, number INTEGER, cards BLOB, PRIMARY KEY (community, number));
CREATE TABLE IF NOT EXISTS neighbours_answers (
    community BLOB, alias BLOB, items BLOB, PRIMARY KEY (community, alias))
"""
DISCLOSURE_LOG = """
-- `carrier` is the alias's number, and `era` tells its successive identities apart.
CREATE TABLE IF NOT EXISTS neighbours_told (
    community BLOB, item INTEGER, label TEXT, carrier INTEGER, era INTEGER, answered INTEGER, sent INTEGER,
    PRIMARY KEY (community, item))
"""
PROPOSALS = """
CREATE TABLE IF NOT EXISTS neighbours_proposed (
    community BLOB, message BLOB, label TEXT, since REAL, sent INTEGER, delivered INTEGER,
    PRIMARY KEY (community, message));
CREATE TABLE IF NOT EXISTS neighbours_arrived (community BLOB, message BLOB, PRIMARY KEY (community, message))
"""

# commons.db

BASES = """
-- `basis` is NULL if it did not agree with the model that `recipe` names.
CREATE TABLE IF NOT EXISTS neighbours_bases (cid TEXT PRIMARY KEY, recipe TEXT, basis BLOB)
"""

# overlay.db

OVERLAY = """
CREATE TABLE IF NOT EXISTS overlay_guards (rank INTEGER PRIMARY KEY, member BLOB NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS overlay_contacts (member BLOB PRIMARY KEY, address BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS overlay_records (
    bucket BLOB NOT NULL, slot BLOB NOT NULL, expires INTEGER NOT NULL, last_hop BLOB NOT NULL,
    record BLOB NOT NULL, PRIMARY KEY (bucket, slot));
CREATE INDEX IF NOT EXISTS overlay_records_by_last_hop ON overlay_records (last_hop);
CREATE INDEX IF NOT EXISTS overlay_records_by_expiry ON overlay_records (expires);
CREATE TABLE IF NOT EXISTS overlay_published (
    bucket BLOB NOT NULL, alias BLOB NOT NULL, expires INTEGER NOT NULL, PRIMARY KEY (bucket, alias));
CREATE TABLE IF NOT EXISTS overlay_receipts (
    bucket BLOB NOT NULL, storer BLOB NOT NULL, expires INTEGER NOT NULL, receipt BLOB NOT NULL,
    PRIMARY KEY (bucket, storer));
CREATE TABLE IF NOT EXISTS overlay_accusations (
    storer BLOB PRIMARY KEY, proof BLOB NOT NULL, reported INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS overlay_held (
    id BLOB PRIMARY KEY, hop BLOB NOT NULL, due INTEGER NOT NULL, recipient BLOB, content BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS overlay_held_by_hop ON overlay_held (hop);
CREATE TABLE IF NOT EXISTS overlay_inbox (
    id BLOB PRIMARY KEY, hop BLOB, arrived INTEGER NOT NULL, message BLOB);
CREATE INDEX IF NOT EXISTS overlay_inbox_by_hop ON overlay_inbox (hop);
CREATE TABLE IF NOT EXISTS overlay_proofs (member_key BLOB PRIMARY KEY, proof BLOB NOT NULL)
"""
