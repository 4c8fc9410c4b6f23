"""Every limit on untrusted input, by where the input comes from."""
