"""What an ordinary computer provides: sockets, locks, cryptography, Ethereum and IPFS."""
