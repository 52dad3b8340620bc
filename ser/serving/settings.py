"""What the server takes before it refuses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    megabytes: int = 500
    """Of one upload."""

    minutes: int = 180
    """Of one recording, once it is decoded."""

    requests: int = 64
    """Uploads that are arriving, waiting or being labelled."""

    streams: int = 32
    idle_seconds: float = 30
    """How long a client may keep the server waiting."""
