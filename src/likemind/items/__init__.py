"""What an item is, how two records are matched, and how files are read."""
