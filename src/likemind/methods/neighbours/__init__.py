"""Members with the same hash values pass each other a few likes, under aliases (Smirnov and Ponomarev)."""
