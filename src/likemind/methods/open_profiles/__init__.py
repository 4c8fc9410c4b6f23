"""`open-profiles`: members publish their whole profile with noise, and each runs kNN on its bucket's."""
