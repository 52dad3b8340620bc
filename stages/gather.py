"""Name the tables of the listed groups, for the stages that read them all."""

from ser.settings import Params
from ser.training.gathering import gather

from . import DATA, run


def main(params: Params) -> None:
    gather(DATA, params.features.groups)


if __name__ == "__main__":
    run(main)
