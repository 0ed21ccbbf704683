"""Whose a debate is, and the part of the store that is theirs."""

import hashlib

LOCAL_OWNER = "local"  # whoever is at this machine
DECIDING = "deciding:"  # begins a permission that names who decides, on another user's thread


def label_of(name: str) -> str:
    """For use in a namespace of the store, which may not hold a full stop as many names do."""
    return hashlib.sha256(name.encode()).hexdigest()[:32]
