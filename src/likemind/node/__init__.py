"""One member's device."""
