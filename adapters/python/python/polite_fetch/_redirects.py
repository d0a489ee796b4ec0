"""Keeping a redirect from a public site away from private addresses. Each function may block."""

from __future__ import annotations

import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from ._native import _Hosts

# Where a request keeps its `Hop`, in what its client copies to the next request of a redirect.
KEY = "polite_fetch.hop"


class Hop(NamedTuple):
    """A request that was answered."""

    url: str
    # It may be a proxy's.
    peer: str | None
    was_guarded: bool


def is_guarded(before: Hop | None) -> bool:
    """Whether a request may not go to a private address. After a redirect it may only from one."""
    if before is None:
        return False
    if before.was_guarded or (before.peer is not None and not _Hosts.is_private(before.peer)):
        return True
    found = addresses(urlsplit(before.url).hostname or "")
    return not found or not all(map(_Hosts.is_private, found))


def addresses(host: str) -> list[str]:
    """Empty if the name cannot be resolved here. A proxy may still know it."""
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        return []
