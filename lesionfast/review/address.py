"""A run's token and port. They are the same at each start, so an open tab outlives a restart."""

import hmac
import os
import secrets
from pathlib import Path
from typing import NamedTuple

import click

_KEY_BYTES = 32
_TOKEN_BYTES = 20
#: Below those that systems hand out for outgoing connections, and above those that browsers block.
_PORTS = range(20_000, 30_000)


class Address(NamedTuple):
    """The first part of every path, and the port to try first."""

    token: str
    port: int


def address_of(run: str) -> Address:
    """Derived from the run's path and the user's key, so that the run's folder holds no secret."""
    digest = hmac.digest(_key(), os.fsencode(os.path.realpath(run)), "sha256")
    port = _PORTS[int.from_bytes(digest[_TOKEN_BYTES:]) % len(_PORTS)]
    return Address(digest[:_TOKEN_BYTES].hex(), port)


def _key() -> bytes:
    """The user's key. Where it cannot be kept, each start has a new one."""
    path = Path(click.get_app_dir("lesionfast"), "review-key")
    fresh = secrets.token_bytes(_KEY_BYTES)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        if path.stat().st_size != _KEY_BYTES:
            path.write_bytes(fresh)
        kept = path.read_bytes()
    except OSError:
        return fresh
    return kept if len(kept) == _KEY_BYTES else fresh
