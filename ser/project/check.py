"""What a corpus holds and what is wrong with it, before any slow work."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd
from rich.console import Console
from rich.text import Text

from ser.bundle.locate import READY_FOLDER
from ser.bundle.storage import read_bundle
from ser.core.class_names import matched
from ser.core.text import printable
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.ingestion.consensus import Agreement
from ser.ingestion.ingest import Listing, list_source, survey
from ser.metadata.manifest import COLUMNS, classed, classes_of, manifest_of, validate
from ser.project.overview import print_overview

FEW_CLIPS_A_CLASS = 30
SMALL_CORPUS = (
    "With so few clips, try `ser init --set best.start_from=ready`, or set that in params.yaml. "
    "Your model then starts from the ready one, and takes its licence: no commercial use."
)


@dataclass(frozen=True)
class Findings:
    """`problems` are bad clips, which `skip_bad` passes over. `errors` always stop ingestion."""

    clips: pd.DataFrame
    problems: list[str]
    errors: list[str]
    notes: list[str]
    skip_bad: bool = False
    account: list[str] = field(default_factory=list)
    agreement: Agreement = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return not self.errors and (self.skip_bad or not self.problems)


def check(
    source: Source,
    classes: Mapping[str, str | None] | None = None,
    skip_bad: bool = False,
    more: Mapping[str, Source] | None = None,
) -> Findings:
    """Do what `fetch` and `ingest` do, but write no table. The decoded clips stay cached."""
    listings, account = [], []
    try:
        for key, given in [("", source), *(more or {}).items()]:
            listings.append(list_source(given, key))
            account += [
                f"{key}: {line}" if key else line for line in listings[-1].record["account"]
            ]
        found = survey(listings, classes or {}, speaker_folds=False)
    except SerError as error:
        return Findings(pd.DataFrame(columns=COLUMNS), [], [str(error)], [], skip_bad, account)
    errors = []
    try:
        validate(found.clips)
    except SerError as error:
        errors.append(str(error))
    notes = (
        [*found.notes, SMALL_CORPUS] if _start_would_help(found.clips, listings) else found.notes
    )
    clips = manifest_of(found.clips)
    return Findings(clips, found.problems, errors, notes, skip_bad, account, found.agreement)


def print_findings(findings: Findings, console: Console | None = None) -> None:
    console = console or Console()
    if len(findings.clips):
        print_overview(findings.clips, findings.agreement, console)
    for heading, style, lines in (
        ("Note: ", "yellow", findings.notes),
        ("", "", findings.account),
        ("Skipped: " if findings.skip_bad else "Problem: ", "red", findings.problems),
        ("Error: ", "bold red", findings.errors),
    ):
        for line in lines:
            text = "\n".join(map(printable, line.split("\n")))
            console.print(Text.assemble((heading, style), text), soft_wrap=True)
    console.print(Text(_verdict(findings), "bold"), soft_wrap=True)


def _start_would_help(clips: pd.DataFrame, listings: list[Listing]) -> bool:
    if not classed(clips)["label"].value_counts().median() <= FEW_CLIPS_A_CLASS:
        return False
    ready, titles = read_bundle(READY_FOLDER)[0], [each.record["title"] for each in listings]
    is_new = ready.provenance is not None and not ready.provenance.shared_corpora(titles)
    return is_new and len(set(matched(classes_of(clips), ready.classes).values())) > 1


def _verdict(findings: Findings) -> str:
    if findings.ok:
        return "Ready to ingest."
    if findings.errors:
        return "Not ready to ingest."
    return (
        f"{len(findings.problems)} problem(s). Fix them, or set corpus.skip_bad to true "
        "to go on without those clips."
    )
