"""Running a study's rows as DVC experiments, and tabulating what they scored."""

import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

from ser import metrics
from ser.errors import SerError, suggestion
from ser.evaluation import marks_of
from ser.files import write_text
from ser.markdown import markdown_table, markdown_text
from ser.paired import FEWEST_UNITS, paired_test
from ser.revisions import Revision
from ser.settings import UNSET_PATH, Systems
from ser.studies import FIXED, STUDIES, Row

PATH_NAMES = ("path", "labels", "file", "unlabelled", "model", "weights")


@dataclass(frozen=True)
class Run:
    name: str
    predictions: pd.DataFrame
    marks: list[str]
    protocol: str

    def scores(self) -> dict[str, float]:
        outcomes = metrics.Outcomes(self.predictions["label"], self.predictions["predicted"])
        pooled = outcomes.pooled()
        right = outcomes.true == outcomes.predicted
        confidence = self.predictions.filter(regex="^p_").max(axis=1).to_numpy()
        recalls = zip(outcomes.classes, pooled.recall, pooled.clips, strict=True)
        return {
            "UAR": pooled.uar,
            "Mean UAR of folds": outcomes.by(self.predictions["fold"])[1].uar.mean(),
            "Accuracy (WAR)": pooled.war,
            "Precision": pooled.macro_precision,
            "F1": pooled.macro_f1,
            "ECE": metrics.calibration_error(right, confidence),
            **{f"{label} recall": recall for label, recall, clips in recalls if clips},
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
    tables = _select(STUDIES[name](groups), only)
    done: dict[tuple[Row, int], Run] = {}
    sections = []
    for title, rows in tables.items():
        results = []
        for row in rows:
            same = Row("", row.system, row.changes)
            for seed in range(first_seed, first_seed + seeds):
                if (same, seed) not in done:
                    settings = [*FIXED[name], *changes, *row.changes, f"seed={seed}"]
                    done[same, seed] = _experiment(name, row, settings, params)
            results.append([run for (other, _), run in done.items() if other == same])
        sections.append(f"## {title}\n\n{_table(rows, results)}")
    protocol = markdown_text(next(iter(done.values())).protocol)
    method = (
        f"{protocol} Percent, held out, {f'mean of {seeds} seeds' if seeds > 1 else 'one seed'}."
    )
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


def _experiment(study: str, row: Row, changes: list[str], params: dict) -> Run:
    """Only the row's system runs. DVC restores from its cache every stage that has run before."""
    switches = {f"systems.{s}": json.dumps(s == row.system) for s in Systems.__annotations__}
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
    predictions, record = revision.read(f"predictions/{row.system}")
    corpus, folds = revision.read("manifest")[1], revision.read("folds")[1]
    flags = {**corpus, **folds, **record}
    protocol = f"{', '.join(corpus['corpora'])}, {folds['count']} folds ({folds['scheme']})."
    return Run(name, predictions, marks_of(flags), protocol)


def _reachable_paths(settings: dict[str, str], params: dict) -> list[str]:
    """An experiment runs in a copy, which lacks untracked files and the folders around it."""
    options = []
    for key, value in (dict(_leaves(params)) | settings).items():
        path = Path(str(value or UNSET_PATH))
        is_path = key.rpartition(".")[2] in PATH_NAMES and path.exists()
        if not is_path or path.is_absolute() or path == Path(UNSET_PATH):
            continue
        if path.resolve().is_relative_to(Path.cwd().resolve()):
            options += ["--copy-paths", str(path)]
        else:
            settings[key] = f"'{path.resolve()}'"
    return options


def _leaves(params: dict, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in params.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _dvc(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, "-m", "dvc", *arguments], capture_output=True, text=True)


def _table(rows: list[Row], results: list[list[Run]]) -> str:
    lines = []
    for row, runs in zip(rows, results, strict=True):
        scores = 100 * pd.DataFrame([run.scores() for run in runs])
        line = {"": ", ".join([row.title, *runs[0].marks]), **scores.mean().map("{:.1f}".format)}
        if len(runs) > 1:
            line["UAR"] += f" ({scores['UAR'].min():.1f} to {scores['UAR'].max():.1f})"
        line["Against the first row"] = "" if row is rows[0] else _verdict(results[0], runs)
        lines.append(line)
    return markdown_table(lines)


def _verdict(reference: list[Run], runs: list[Run]) -> str:
    """A paired test by speaker, on the predictions of all seeds together."""
    a, b = (pd.concat([run.predictions for run in side]) for side in (reference, runs))
    units = np.where(a["speaker"] == "", a["id"], a["speaker"])
    test = paired_test(a["label"], a["predicted"], b["predicted"], units)
    if test.units < FEWEST_UNITS:
        return f"{100 * test.difference:+.1f}, too few speakers to test"
    word = ("better" if test.difference > 0 else "worse") if test.significant else "noise"
    return f"{100 * test.difference:+.1f}, {word} (p = {test.p_value:.2g})"
