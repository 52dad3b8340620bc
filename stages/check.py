"""Fail on a wrong parameter, a missing extra or missing weights before any slow work."""

from ser.features.registry import check_groups
from ser.settings import Params

from . import run


def main(params: Params) -> None:
    best = params.best  # Declared whole, so that a misspelt name in it is caught.
    used = [*best.groups] if params.systems.best else []
    if params.systems.scbamm and params.scbamm.input == "whisper":
        used.append("whisper")
    check_groups(params.features, used)


if __name__ == "__main__":
    run(main)
