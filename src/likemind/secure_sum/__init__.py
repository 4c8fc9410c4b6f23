"""The noisy sum that no one party can unmask, in steps that can stop and resume anywhere."""
