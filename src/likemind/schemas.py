"""Every table of the core, by the file that holds it. Those of `neighbours` are in its own folder.

Stored names never change, so a few keep words that the code no longer uses.
"""


def _item_index(name: str) -> str:
    return f"""
CREATE TABLE IF NOT EXISTS {name}_items (number INTEGER PRIMARY KEY, item TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS {name}_keys (
    key TEXT NOT NULL, number INTEGER NOT NULL, PRIMARY KEY (key, number)) WITHOUT ROWID;
"""


# home.db: all that is private.

HOME = """
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB);
-- A round has a row for each version of its contribution. The charge, whose length tells of ratings, is last.
CREATE TABLE IF NOT EXISTS charges (
    round BLOB, account TEXT, standing TEXT, member BLOB, blob TEXT, time REAL, charge BLOB);
CREATE INDEX IF NOT EXISTS charges_by_round ON charges (round);
CREATE TABLE IF NOT EXISTS outbox (
    author BLOB, sequence INTEGER, method TEXT, entry BLOB, blobs BLOB, PRIMARY KEY (author, sequence));
CREATE TABLE IF NOT EXISTS sequences (author BLOB PRIMARY KEY, last INTEGER);
-- How the organiser's file spelt each item that gave its id to an entry.
CREATE TABLE IF NOT EXISTS given_labels (community BLOB, id TEXT, label TEXT, PRIMARY KEY (community, id));
CREATE TABLE IF NOT EXISTS round_keys (round BLOB PRIMARY KEY, secret BLOB, fate TEXT)
"""
LIBRARY = (
    _item_index("library")
    + """
CREATE TABLE IF NOT EXISTS works (
    work INTEGER PRIMARY KEY, position INTEGER, fit INTEGER NOT NULL, stars REAL, rated_at REAL,
    seen INTEGER NOT NULL, hidden INTEGER NOT NULL, merged_into INTEGER, own_id TEXT, corrections TEXT
);
CREATE INDEX IF NOT EXISTS works_by_position ON works (position);
CREATE INDEX IF NOT EXISTS works_by_own_id ON works (own_id) WHERE own_id IS NOT NULL;
CREATE TABLE IF NOT EXISTS library_matched (id INTEGER PRIMARY KEY, community TEXT, changes INTEGER);
CREATE TABLE IF NOT EXISTS library_imported (record BLOB PRIMARY KEY, work INTEGER NOT NULL, stars REAL)
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS watchlist (work INTEGER PRIMARY KEY, wanted_at REAL NOT NULL);
-- The latest changes, each with its works as they were before.
CREATE TABLE IF NOT EXISTS library_changes (number INTEGER PRIMARY KEY, act TEXT, works BLOB)
"""
)

# commons.db: the public state. All of it can be fetched and worked out again.

PUBLIC_STATE = """
CREATE TABLE IF NOT EXISTS charter (only INTEGER PRIMARY KEY, charter BLOB);
CREATE TABLE IF NOT EXISTS revisions (method TEXT PRIMARY KEY, revision INTEGER);
CREATE TABLE IF NOT EXISTS spare_blobs (cid TEXT UNIQUE, blob BLOB);
CREATE TABLE IF NOT EXISTS starters (cid TEXT PRIMARY KEY, starter BLOB);
CREATE TABLE IF NOT EXISTS sums (round BLOB PRIMARY KEY, plausible INTEGER, total BLOB);
CREATE TABLE IF NOT EXISTS model (recipe TEXT PRIMARY KEY, model BLOB)
"""
CATALOGUE = (
    _item_index("catalogue")
    + """
CREATE TABLE IF NOT EXISTS catalogue_words (position INTEGER PRIMARY KEY, words TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS catalogue_renamed (step INTEGER PRIMARY KEY, positions TEXT NOT NULL);
-- Each revised item as it was added, and the number of the latest update.
CREATE TABLE IF NOT EXISTS catalogue_originals (
    position INTEGER PRIMARY KEY, is_relabelled INTEGER NOT NULL, item TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS catalogue_relabelled ON catalogue_originals (position) WHERE is_relabelled;
CREATE TABLE IF NOT EXISTS catalogue_updated (step INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS catalogue_genres (
    genre TEXT, first INTEGER, name TEXT NOT NULL, positions BLOB NOT NULL, PRIMARY KEY (genre, first)
);
CREATE TABLE IF NOT EXISTS catalogue_years (first INTEGER PRIMARY KEY, years BLOB NOT NULL)
"""
)
BUCKET_BLOBS = """
CREATE TABLE IF NOT EXISTS bucket_blobs (cid TEXT PRIMARY KEY, blob BLOB)
"""
IPFS_PINS = """
-- A blob is pinned before the entry that names it. Until then it is unclaimed, and safe from `retain`.
CREATE TABLE IF NOT EXISTS pins (
    holder TEXT, cid TEXT, node TEXT, pin TEXT, unclaimed_since REAL, PRIMARY KEY (holder, cid));
CREATE TABLE IF NOT EXISTS sought (holder TEXT, cid TEXT, since REAL, tried REAL, PRIMARY KEY (holder, cid))
"""
ALLOWLIST = """
CREATE TABLE IF NOT EXISTS admitted_accounts (account BLOB PRIMARY KEY, owner BLOB);
CREATE TABLE IF NOT EXISTS closed_invites (key BLOB PRIMARY KEY);
CREATE TABLE IF NOT EXISTS door (only INTEGER PRIMARY KEY, height INTEGER)
"""

# ledger.db: the verified records.

LEDGER = """
CREATE TABLE IF NOT EXISTS records (
    position INTEGER PRIMARY KEY, time INTEGER, entry BLOB, head BLOB, hash BLOB, fault TEXT);
CREATE INDEX IF NOT EXISTS by_hash ON records (hash);
CREATE INDEX IF NOT EXISTS faulty ON records (fault) WHERE fault IS NOT NULL;
CREATE TABLE IF NOT EXISTS recovery (only INTEGER PRIMARY KEY, gap BLOB);
CREATE TABLE IF NOT EXISTS snapshot (version INTEGER PRIMARY KEY, height INTEGER, state BLOB)
"""

# blobs/index.db: what an embedded host stores.

BLOB_INDEX = """
-- A blob arrives before the entry that names it. Until then it is unclaimed, and safe from `retain`.
CREATE TABLE IF NOT EXISTS blobs (cid TEXT PRIMARY KEY, uploader BLOB, size INTEGER, unclaimed_since REAL);
CREATE INDEX IF NOT EXISTS unclaimed ON blobs (uploader) WHERE unclaimed_since IS NOT NULL
"""

# What brings a file up to each format from the one before, by the table that it must hold for that to apply.

MIGRATIONS = {
    2: {
        "charges": """
ALTER TABLE charges RENAME TO old_charges;
CREATE TABLE charges (
    round BLOB, account TEXT, standing TEXT, member BLOB, blob TEXT, time REAL, charge BLOB);
INSERT INTO charges SELECT round, account, iif(account = '*', 'spent', 'reserved'), NULL, NULL, 0, charge
    FROM old_charges ORDER BY rowid;
DROP TABLE old_charges
""",
        "round_keys": "ALTER TABLE round_keys ADD COLUMN fate TEXT",
    },
}
