"""Limits on requests to the local API, and on backups."""

from likemind.limits.units import MIB

REQUEST_BYTES = 32 * MIB  # a catalogue of 100,000 described items is 20 MiB
MOST_RESULTS = 10_000
MOST_GENRES_ASKED = 100
FILE_NAME_BYTES = 255

# Sizes are after unpacking. A ledger of 100,000 entries is 60 MiB.
BACKUP_BYTES = 32 * 1024 * MIB
BACKUP_DATABASE_BYTES = 2000 * MIB
BACKUP_MANIFEST_BYTES = 64 * MIB
