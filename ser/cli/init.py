from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ser.cli.options import Changes, Columns, Labels, Pattern


def init(
    folder: Annotated[Path, Argument(help="Where to make the project.")],
    corpus: Annotated[str, Option(help="A folder of recordings, or a built-in corpus's name.")],
    labels: Labels = None,
    pattern: Pattern = None,
    columns: Columns = None,
    changes: Changes = None,
) -> None:
    """Make a git and DVC project of your own, ready for `dvc repro`."""
    from ser.project import creation
    from ser.project.annotated import print_annotation_account
    from ser.project.arguments import source_of

    source = source_of(corpus, labels, pattern, columns or [], changes or [])
    creation.init(folder, source, changes or [])
    print_annotation_account(source, changes or [])
    print(f"Made a project in {folder.resolve()}. Run `dvc repro` in it.")
