"""The researcher's side: evaluation, audits, the papers' figures and the demo."""
