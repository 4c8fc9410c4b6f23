"""Limits on files, and on the items that files and peers describe."""

from likemind.limits.units import MIB

# Sizes are after unpacking. An IMDb export of 100,000 ratings is 20 MiB; MovieLens 32M is 840 MiB.
MAX_EXPORT_BYTES = 128 * MIB
MAX_DATASET_BYTES = 2048 * MIB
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
MAX_OTHER_TITLES = 12
MAX_YEAR = 9999

# Where more items than this share a title, only those with the same year and creator are compared.
MAX_NAMESAKES = 40
