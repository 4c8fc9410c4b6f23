"""The ledger on any Ethereum JSON-RPC node. Its contract admits accounts and orders their entries."""
