"""What one device holds, and its way to the ledger. The member's calls and the methods stand on these."""
