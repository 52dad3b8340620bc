"""Name the listed groups' tables by content, as DVC cannot make dependencies out of a list."""

from ser.core import layout
from ser.core.files import file_digest, write_json
from ser.core.params import Params

from . import run


def main(params: Params) -> None:
    groups = sorted(params.get("features.groups", tuple[str, ...]))
    digests = {name: file_digest(layout.DATA / layout.features(name)) for name in groups}
    write_json(layout.DATA / layout.GATHERED, digests)


if __name__ == "__main__":
    run(main)
