"""A community's entries and the rules that fold them into its state. No I/O."""
