"""Proof of who sent a message. `filterd.origin.verifier` is apart, since its libraries are slow to import."""

from filterd.origin.results import believed_proof, own_authserv_id, stored_proof

__all__ = ["believed_proof", "own_authserv_id", "stored_proof"]
