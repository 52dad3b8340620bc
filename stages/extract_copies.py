"""Extract what `best` reads, from each clip and from degraded copies of it."""

from ser.settings import Params

from . import DATA, leave_empty, run


def main(params: Params) -> None:
    if not params.systems.best:
        leave_empty("copies")
        return
    from ser.training.copies import extract_copies

    groups, copies = params.best.groups, params.best.copies
    extract_copies(DATA, groups, copies, params.features, params.audio, params.seed)


if __name__ == "__main__":
    run(main)
