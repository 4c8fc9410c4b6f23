"""The host's and the trustees' duties, as steps that can stop and resume anywhere."""
