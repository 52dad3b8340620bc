"""Fail on a missing extra or missing weights before any slow work."""

from ser.core.params import Params
from ser.extraction.plan import groups_by_stage

from . import run


def main(params: Params) -> None:
    for groups in groups_by_stage(params).values():
        for group in groups:
            if not group.weights_digests():  # Finding these spares the import of torch.
                group.record()


if __name__ == "__main__":
    run(main)
