"""An anonymous store and message service among a community's members. It knows nothing of ratings."""
