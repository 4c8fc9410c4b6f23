"""What an item is, when two records are the same work, and the community's list of items."""
