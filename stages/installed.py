"""In a project from `ser init`: fingerprint the installed code and weights of each stage."""

from ser.project.fingerprints import write_fingerprints
from ser.settings import Params

from . import DATA, run


def main(params: Params) -> None:
    write_fingerprints(__package__, params.features, DATA / "installed")


if __name__ == "__main__":
    run(main)
