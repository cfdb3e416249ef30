"""Tests a running set-up from outside the daemon, and names each remedy."""
