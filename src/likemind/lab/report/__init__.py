"""Results laid out once, for the terminal and for a self-contained HTML page."""
