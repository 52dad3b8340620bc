"""What `ser init` says of a corpus with annotation files, since their tiers may need choosing."""

from collections.abc import Sequence
from pathlib import Path

from ser.core.text import printable
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.metadata.annotations import annotation_files
from ser.project.arguments import corpus_of


def print_annotation_account(source: Source, changes: Sequence[str]) -> None:
    """It decodes no clip. A fault is no error here, as params.yaml is the place to mend it."""
    corpus = corpus_of(source, [c for c in changes if c.removeprefix("+").startswith("corpus.")])
    if corpus.name != "custom" or not corpus.path:
        return
    root = Path(corpus.path).expanduser()
    folders = {root, Path(corpus.labels or root)}
    if not (corpus.tier or any(file for folder in folders for file in annotation_files(folder))):
        return
    from ser.corpora import custom
    from ser.corpora.custom.annotated import Annotations
    from ser.corpora.custom.recordings import Recordings

    try:
        if not Annotations(Recordings(root), corpus).are_present():
            return
        found = custom.scan(root, corpus)
        lines = [*found.account, *(f"Note: {note}" for note in found.notes)]
        if found.problems:
            lines.append(f"{len(found.problems):,} problem(s), which `ser check` lists.")
    except SerError as error:
        lines = f"To settle before `dvc repro`: {error}".split("\n")
    print(*map(printable, lines), sep="\n")
