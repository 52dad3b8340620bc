import json
import sys
from typing import Annotated, Literal

from typer import Argument, Option

from ser.cli.options import Adapt, Changes, Classes, Columns, Labels, ModelName, Pattern


def score(
    folder: Annotated[str, Argument(help="A folder of recordings, or a built-in corpus's name.")],
    labels: Labels = None,
    pattern: Pattern = None,
    columns: Columns = None,
    changes: Changes = None,
    model: ModelName = None,
    output_format: Annotated[
        Literal["table", "json"], Option("--format", case_sensitive=False)
    ] = "table",
    adapt: Adapt = False,
    classes: Classes = None,
) -> None:
    """Score a model on labelled recordings."""
    from ser.bundle.locate import default_bundle
    from ser.experiments.score import print_score, score
    from ser.prediction.model import Model
    from ser.project.arguments import corpus_of, source_of

    loaded = Model(model or default_bundle())
    source = source_of(folder, labels, pattern, columns or [], changes or [], loaded.ratings)
    corpus = corpus_of(source, changes or [])
    result = score(loaded, corpus, adapt=adapt, classes=classes)
    if output_format == "table":
        print_score(result)
    else:
        print(json.dumps(result.as_json(), indent=2))
        sys.stderr.writelines(f"Note: {note}\n" for note in result.notes)
