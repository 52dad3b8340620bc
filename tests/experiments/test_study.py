import shutil

import numpy as np
import pandas as pd
from ruamel.yaml import YAML
from sklearn.metrics import balanced_accuracy_score

from ser.core.code import ROOT
from ser.core.tables import DataFolder
from ser.experiments import study
from tests import fake_data as fake
from tests.projects import raw_params


def test_a_study_scores_test_alone_and_pairs_clips_by_id(tmp_path, monkeypatch):
    """Both rows made the same predictions, and the second stored them backwards."""
    clips = fake.make_split(fake.make_clips(9), dev=["s00"], test=[f"s0{n}" for n in range(3, 9)])
    for row in ("first", "second"):
        fake.write_scored(tmp_path / row, clips, ["best"])
    fake.rewrite_rows(tmp_path / "second/predictions/best.parquet", np.flip)
    folders = iter([tmp_path / "first", tmp_path / "second"])
    monkeypatch.setattr(study, "_dvc", lambda *arguments: type("Done", (), {"returncode": 0}))
    monkeypatch.setattr(study, "Revision", lambda name, repo: DataFolder(next(folders)))
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "dvc.yaml", tmp_path)
    YAML().dump(raw_params({}), tmp_path / "params.yaml")

    lines = study.run_study("best", [], 1, [], tmp_path / "study.md").splitlines()
    second = dict(
        zip(lines[-4].strip("| ").split(" | "), lines[-1].strip("| ").split(" | ")[1:], strict=True)
    )
    for column, file in {"UAR": "best", "Dev UAR": "dev/best"}.items():
        table = pd.read_parquet(f"first/predictions/{file}.parquet")
        assert (
            f"{second[column]}%" == f"{balanced_accuracy_score(table.label, table.predicted):.1%}"
        )
    assert second["Against the first row"] == "0.0, noise (p = 1)"
