from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ser.errors import SerError


def compare(
    first: Annotated[
        str, Argument(help="An experiment's name, a git revision, `workspace`, or a system.")
    ] = "workspace",
    second: Annotated[str | None, Argument(help="Another. [default: workspace]")] = None,
    system: Annotated[
        list[str] | None, Option(help="Only this system. Name two to test them in one run.")
    ] = None,
) -> None:
    """Say whether the difference between two experiments, or two systems, is more than noise."""
    from ser.experiments.compare import compare, compare_systems, print_comparisons
    from ser.experiments.revisions import WORKSPACE, are_systems

    systems = [name.strip().lower() for given in system or [] for name in given.split(",")]
    if len(systems) == 2 and second in (None, first):
        print_comparisons(compare_systems(systems[0], systems[1], first))
    elif len(systems) > 1 or (first == WORKSPACE and not second):
        raise SerError("Name two experiments, or two systems of one run: ser compare baseline best")
    elif second and not systems and are_systems([first, second], Path()):
        print_comparisons(compare_systems(first, second))
    else:
        print_comparisons(compare(first, second or WORKSPACE, next(iter(systems), None)))
