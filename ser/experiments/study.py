"""Running a study's rows as DVC experiments, and tabulating what they scored."""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from ser.core.files import write_text
from ser.core.layout import MANIFEST, UNSET_PATH
from ser.core.tables import rows_by_id
from ser.core.text import markdown_table, markdown_text
from ser.errors import SerError, suggestion
from ser.evaluation.paired import FEWEST_UNITS, paired_test
from ser.evaluation.rounding import fraction, percent, points
from ser.evaluation.scoring import SystemScores
from ser.experiments.paper_tables import FIXED, Row, study_tables
from ser.experiments.revisions import Revision
from ser.metadata.manifest import classes_of

PATH_NAMES = ("path", "labels", "file", "unlabelled", "start_from", "model", "weights")
COLUMNS = {
    "uar": "UAR",
    "dev_uar": "Dev UAR",
    "uar_fold_mean": "Mean UAR of folds",
    "war": "Accuracy (WAR)",
    "macro_precision": "Precision",
    "macro_f1": "F1",
    "ece": "ECE",
}


def run_study(name: str, changes: Sequence[str], seeds: int, only: Sequence[str], out: Path) -> str:
    """Write the tables to `out` as Markdown. `only` keeps the rows with these titles."""
    if not Path("dvc.yaml").is_file():
        raise SerError("There is no dvc.yaml here. Run this from your project's folder.")
    params = YAML(typ="safe").load(Path("params.yaml"))
    given = dict(change.partition("=")[::2] for change in changes)
    groups = YAML(typ="safe").load(given.get("features.groups", "")) or params["features"]["groups"]
    if name == "fusion" and not (params["fusion"]["layers"] or "fusion.layers" in given):
        raise SerError("fusion.layers is empty, which is one of this study's rows. Restore it.")
    first_seed = int(given.get("seed", params["seed"]))
    tables = _select(study_tables(name, groups), only)
    runs: dict[Row, list[SystemScores]] = {}
    for row in chain(*tables.values()):
        if row not in runs:
            settings = [*FIXED[name], *changes, *row.changes]
            runs[row] = [
                _experiment(name, row, [*settings, f"seed={seed}"], params)
                for seed in range(first_seed, first_seed + seeds)
            ]
    sections = [f"## {title}\n\n{_table(rows, runs)}" for title, rows in tables.items()]
    method = _method(next(iter(runs.values()))[0], seeds)
    text = "\n\n".join([f"# Study: {name}", method, *sections]) + "\n"
    write_text(out, text)
    return text


def _select(tables: dict[str, list[Row]], only: Sequence[str]) -> dict[str, list[Row]]:
    titles = [row.title.lower() for rows in tables.values() for row in rows]
    wanted = [title.lower() for title in only] or titles
    for title in wanted:
        if title not in titles:
            raise SerError(f"This study has no row {title}. {suggestion(title, titles)}")
    kept = {name: [r for r in rows if r.title.lower() in wanted] for name, rows in tables.items()}
    return {name: rows for name, rows in kept.items() if rows}


def _experiment(study: str, row: Row, changes: list[str], params: dict) -> SystemScores:
    """Only the row's system runs. DVC restores from its cache every stage that has run before."""
    switches = {f"systems.{s}": json.dumps(s == row.system) for s in params["systems"]}
    settings = dict(change.partition("=")[::2] for change in changes)
    settings |= switches | {"export.system": row.system}
    digest = hashlib.sha256(repr(sorted(settings.items())).encode()).hexdigest()[:6]
    name = f"{study}-{re.sub('[^a-z0-9]+', '-', row.title.lower())}-{digest}"
    print(f"Running {row.title}, seed {settings['seed']}, as {name}", file=sys.stderr)
    options = _reachable_paths(settings, params)
    options += [part for key, value in settings.items() for part in ("-S", f"{key}={value}")]
    _dvc("exp", "remove", name)
    done = _dvc("exp", "run", "--temp", "--name", name, *options)
    if done.returncode:
        raise SerError(f"The experiment {name} failed:\n{done.stderr[-2000:].strip()}")
    revision = Revision(name, Path())
    if not classes_of(revision.read(MANIFEST)[0]):
        raise SerError("The papers' studies need classes, and this corpus has only ratings.")
    return SystemScores(revision, row.system)


def _reachable_paths(settings: dict[str, str], params: dict) -> list[str]:
    """An experiment runs in a copy, which lacks untracked files and the folders around it."""
    options = []
    for key, value in (pd.json_normalize(params).to_dict("records")[0] | settings).items():
        path = Path(str(value or UNSET_PATH))
        is_path = key.rpartition(".")[2] in PATH_NAMES and path.exists()
        if not is_path or path.is_absolute() or path == Path(UNSET_PATH):
            continue
        if path.resolve().is_relative_to(Path.cwd().resolve()):
            options += ["--copy-paths", str(path)]
        else:
            settings[key] = f"'{path.resolve()}'"
    return options


def _dvc(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "dvc", *arguments], capture_output=True, text=True)


def _method(run: SystemScores, seeds: int) -> str:
    folds = f"{run.folds['count']} folds ({run.folds['scheme']})"
    protocol = f"{', '.join(run.corpus['corpora'])}, {'a given split' if run.is_split else folds}."
    clips = "on the test clips" if run.is_split else "held out"
    mean = f"mean of {seeds} seeds, with UAR's range over them" if seeds > 1 else "one seed"
    return f"{markdown_text(protocol)} Percent, {clips}, {mean}. ECE is a fraction."


def _table(rows: list[Row], results: dict[Row, list[SystemScores]]) -> str:
    lines = []
    for row in rows:
        runs = results[row]
        scores = pd.DataFrame([_scores(run) for run in runs])
        line = {"": ", ".join([row.title, *runs[0].marks]), **scores.mean().map(percent)}
        line["ECE"] = fraction(scores["ECE"].mean())
        if len(runs) > 1:
            line["UAR"] += f" ({percent(scores['UAR'].min())} to {percent(scores['UAR'].max())})"
        line["Against the first row"] = "" if row is rows[0] else _verdict(results[rows[0]], runs)
        lines.append(line)
    return markdown_table(lines)


def _scores(run: SystemScores) -> dict[str, float]:
    by_class = run.classes.by_class() if run.classes else {}
    return {
        **{title: run.summary[key] for key, title in COLUMNS.items() if key in run.summary},
        **{f"{label} recall": scores["recall"] for label, scores in by_class.items()},
    }


def _verdict(reference: list[SystemScores], runs: list[SystemScores]) -> str:
    """A paired test by speaker, on the predictions of all seeds together."""
    seeds = []
    for first, other in zip(reference, runs, strict=True):
        ours = first.table
        rows = rows_by_id(other.table["id"], ours["id"], f"the predictions of {other.name}")
        # A clip that stands in for a speaker is still one unit, however many seeds predict it.
        units = np.where(first.voices == "", ours["id"], first.voices)
        seeds.append(ours.assign(unit=units, other=other.table["predicted"].to_numpy()[rows]))
    pairs = pd.concat(seeds).query("label != ''")
    test = paired_test(pairs["label"], pairs["predicted"], pairs["other"], pairs["unit"])
    if test.units < FEWEST_UNITS:
        return f"{points(test.difference)}, too few speakers to test"
    word = ("better" if test.difference > 0 else "worse") if test.significant else "noise"
    return f"{points(test.difference)}, {word} (p = {test.p_value:.2g})"
