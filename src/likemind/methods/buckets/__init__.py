"""What the three bucket methods share: who is in which bucket, and what a bucket's ratings are worth."""
