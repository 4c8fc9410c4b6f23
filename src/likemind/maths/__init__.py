"""Linear algebra and measures. No I/O."""
