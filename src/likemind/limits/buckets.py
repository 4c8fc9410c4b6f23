"""Limits on the bucket methods' settings and on what bucket mates send each other."""

BUCKETS = 4_096
MATES = 1_000  # a larger bucket is cut into circles, whose members compare only with each other
NOISE_LEVEL = 100.0
ANSWERS = 100_000  # the highest that a charter may set either limit of private-knn
