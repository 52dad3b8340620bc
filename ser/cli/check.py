from typing import Annotated

from typer import Argument, Exit

from ser.cli.options import Changes, Columns, Labels, Pattern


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

    source = source_of(folder, labels, pattern, columns or [], changes or [])
    corpus = corpus_of(source, changes or [])
    findings = check(corpus, corpus.classes, corpus.skip_bad, corpus.more)
    print_findings(findings)
    raise Exit(0 if findings.ok else 1)
