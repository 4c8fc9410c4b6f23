"""Limits on the bucket methods' settings and on what bucket mates send each other."""

BUCKETS = 4_096
FUNCTIONS = 200  # for each method, in a community's life: each makes members disclose a few more bits
PLANE_CELLS = 2**24  # bits times dimensions
MATES = 1_000  # a larger bucket is cut into circles, whose members compare only with each other
NOISE_LEVEL = 10
ANSWERS = 100_000  # the highest that a charter may set either limit of private-knn
WANTED_ITEMS = 1_000  # a member's latest estimates, which it asks its mates about
LETTER_BYTES = 512  # for each mate, before its questions and answers
QUESTION_BYTES = 12
