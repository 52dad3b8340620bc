"""The `ser` command. Each command imports what it needs, so that the others start at once."""

import sys
from collections.abc import Iterator
from enum import StrEnum
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

from ser.compute.startup import tune_process
from ser.core import layout
from ser.errors import SerError, messages_only

app = typer.Typer(
    help="Speech emotion recognition that holds for speakers the model never heard.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Labels = Annotated[Path | None, Option(help="A table of files, labels and speakers.")]
Pattern = Annotated[str | None, Option(help="How files are named: '{speaker}_{label}_*.wav'.")]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="ROLE=HEADER",
        help="The table's column for file, label, speaker, session, start, end or duration, "
        "or one to ignore.",
    ),
]
Changes = Annotated[
    list[str] | None, Option("--set", "-S", metavar="NAME=VALUE", help="Change a parameter.")
]


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


class StudyName(StrEnum):
    fusion = "fusion"
    scbamm = "scbamm"
    best = "best"


@app.command()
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
    from ser.project.arguments import source_of

    creation.init(folder, source_of(corpus, labels, pattern, columns or []), changes or [])
    print(f"Made a project in {folder.resolve()}. Run `dvc repro` in it.")


@app.command()
def update(folder: Annotated[Path, Argument()] = Path()) -> None:
    """After upgrading ser: rewrite a project's dvc.yaml, and add new parameters."""
    from ser.project import creation

    creation.update(folder)
    print(f"{folder / 'dvc.yaml'} and {folder / 'params.yaml'} are up to date.")


@app.command()
def check(
    folder: Annotated[str, Argument(help="A folder of recordings, or a built-in corpus's name.")],
    labels: Labels = None,
    pattern: Pattern = None,
    columns: Columns = None,
    changes: Changes = None,
) -> None:
    """Say what would be ingested, and what is wrong."""
    from ser.project.arguments import corpus_of, source_of
    from ser.project.check import check, print_findings

    corpus = corpus_of(source_of(folder, labels, pattern, columns or []), changes or [])
    findings = check(corpus, corpus.classes, corpus.skip_bad, corpus.more)
    print_findings(findings)
    raise typer.Exit(0 if findings.ok else 1)


@app.command()
def predict(
    paths: Annotated[list[Path], Argument(help="Recordings, videos, or folders of them.")],
    model: Annotated[Path, Option(help="A bundle.")] = layout.DATA / layout.MODEL,
    output_format: Annotated[Format, Option("--format", case_sensitive=False)] = Format.table,
    picture: Annotated[Path | None, Option(help="Draw the timelines here.")] = None,
    adapt: Annotated[
        bool, Option("--adapt", help="Take all the audio for one speaker's, and adapt to it.")
    ] = False,
) -> None:
    """Label recordings."""
    from ser.prediction.model import Model
    from ser.prediction.output import WRITERS
    from ser.prediction.picture import check_picture, draw_timelines
    from ser.prediction.results import Prediction

    if picture:
        check_picture(picture)
    loaded = Model(model)
    predictions = loaded.stream(paths, adapt=adapt)
    faults, timelines = [], []

    def labelled() -> Iterator[Prediction]:
        for prediction in predictions:
            if prediction.error:
                faults.append(prediction.error)
                print(f"Error: {prediction.error}", file=sys.stderr)
                continue
            if picture and prediction.segments:
                timelines.append(prediction)
            yield prediction

    out = cast(TextIOWrapper, sys.stdout)
    out.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    WRITERS[output_format](labelled(), loaded.classes, out)
    if picture:
        draw_timelines(timelines, loaded.classes, picture)
    if faults:
        raise SerError(f"{len(faults)} file(s) could not be labelled.")


@app.command()
def compare(
    rev_a: Annotated[str, Argument(help="An experiment's name, a git revision or `workspace`.")],
    rev_b: Annotated[str, Argument(help="Another.")] = "workspace",
    system: Annotated[str | None, Option(help="Only this system.")] = None,
) -> None:
    """Say whether the difference between two experiments is more than noise."""
    from ser.experiments.compare import compare, print_comparisons

    print_comparisons(compare(rev_a, rev_b, system))


@app.command()
def study(
    name: Annotated[StudyName, Argument(case_sensitive=False)],
    changes: Changes = None,
    seeds: Annotated[int, Option(min=1, help="Average over this many seeds.")] = 1,
    only: Annotated[list[str] | None, Option(help="Run just the row with this title.")] = None,
    out: Annotated[Path | None, Option(help="[default: metrics/study-NAME.md]")] = None,
) -> None:
    """Run a paper's comparisons as DVC experiments, and write their tables."""
    from ser.experiments.study import run_study

    print(
        run_study(
            name, changes or [], seeds, only or [], out or layout.METRICS / f"study-{name}.md"
        )
    )


@app.command()
def robustness(
    system: str = "best",
    out: Path = layout.METRICS / "robustness.md",
) -> None:
    """Score the held-out clips under other recording conditions."""
    from ser.experiments.robustness import robustness

    print(robustness(layout.DATA, system, out))


@app.command()
def cache(clear: Annotated[bool, Option("--clear", help="Delete them.")] = False) -> None:
    """Show the decoded clips, features and unfinished folds that runs share."""
    from ser.core.cache import cache_root, cache_usage, clear_cache

    usage = cache_usage()
    print(cache_root())
    for kind, (count, size) in usage.items():
        print(f"  {kind:16}{count:10,} results{size / 1e6:12,.1f} MB")
    if clear:
        clear_cache()
    total = sum(size for _, size in usage.values())
    print(f"{'Deleted' if clear else 'In all'} {total / 1e6:,.1f} MB.")


def main() -> None:
    tune_process()
    with messages_only():
        app()
