from typing import Annotated

from typer import Argument, Option


def compare(
    rev_a: Annotated[str, Argument(help="An experiment's name, a git revision or `workspace`.")],
    rev_b: Annotated[str, Argument(help="Another.")] = "workspace",
    system: Annotated[str | None, Option(help="Only this system.")] = None,
) -> None:
    """Say whether the difference between two experiments is more than noise."""
    from ser.experiments.compare import compare, print_comparisons

    print_comparisons(compare(rev_a, rev_b, system))
