"""The three bucket methods on a live node."""
