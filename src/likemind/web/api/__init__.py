"""The operations of the local API. Each is named after the method of `Node` that it calls."""
