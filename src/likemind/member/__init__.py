"""What a member can do. No sockets or threads, so that all of it can run in a browser."""
