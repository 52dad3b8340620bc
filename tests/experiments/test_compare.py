import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import balanced_accuracy_score
from typer.testing import CliRunner

from ser.cli import app
from ser.core.files import file_digest
from ser.errors import SerError
from ser.evaluation.paired import paired_test
from ser.experiments.compare import compare, print_comparisons
from tests import fake_data as fake

CLIPS = fake.make_clips(speakers=8)
PIPELINE = """
stages:
  train:
    cmd: cp -r made/${run}/. data
    outs:
      - data/manifest.parquet
      - data/folds.parquet
      - data/predictions/baseline.parquet
      - data/predictions/fusion.parquet
"""


def rivals(speakers, seed=0, share=0.8):
    clips = fake.make_clips(speakers).sample(frac=share, random_state=seed)
    a, b = (fake.make_predictions(clips, 1 + n / 2, seed + n)["predicted"] for n in (0, 1))
    return [column.to_numpy(str) for column in (clips["label"], a, b, clips["speaker"])]


def scipy_p_value(labels, a, b, speakers, **options):
    """Really swap the systems' answers speaker by speaker, and score the result."""
    names, speaker = np.unique(speakers, return_inverse=True)

    def uar(sides, axis):
        right = np.where(sides[..., speaker] == 1, b == labels, a == labels)
        return np.mean([right[..., labels == name].mean(-1) for name in set(labels)], axis=0)

    return stats.permutation_test(
        (np.ones(len(names)), np.zeros(len(names))),
        lambda x, y, axis: 1 + uar(x, axis) - uar(y, axis),  # scipy finds ties by relative size
        permutation_type="samples",
        **options,
    )


@given(st.integers(2, 8), st.integers(0, 1000))
def test_exact_p_value_equals_scipy_and_agrees_with_the_interval(speakers, seed):
    columns = rivals(speakers, seed)
    test, expected = paired_test(*columns), scipy_p_value(*columns)
    assert test.exact
    assert test.difference == pytest.approx(expected.statistic - 1)
    assert test.p_value == pytest.approx(expected.pvalue)
    assert (test.interval is None) == (speakers < 6)
    low, high = test.interval or (-1, 1)
    assert -1 <= low < test.difference < high <= 1
    assert test.significant == (not low <= 0 <= high)


def test_sampled_p_value_is_near_scipy_and_ignores_order_and_names():
    labels, a, _, speakers = rivals(30)
    b = np.where(np.random.default_rng(0).uniform(size=len(a)) < 0.04, "joy", a)
    test = paired_test(labels, a, b, speakers)
    assert not test.exact
    assert test.p_value == pytest.approx(
        scipy_p_value(labels, a, b, speakers, rng=0).pvalue, abs=0.03
    )
    assert test == paired_test(labels[::-1], a[::-1], b[::-1], [s[::-1] for s in speakers[::-1]])


def test_interval_is_near_the_t_interval_on_balanced_speakers():
    labels, a, b, speakers = rivals(16, share=1)
    b = np.where(speakers < "s04", labels, np.where(speakers > "s12", "joy", b))  # Gains differ.
    gain = (b == labels).astype(int) - (a == labels)
    expected = stats.ttest_1samp([gain[speakers == name].mean() for name in set(speakers)], 0)
    found = paired_test(labels, a, b, speakers).interval
    assert found == pytest.approx(tuple(expected.confidence_interval()), abs=0.01)


def test_without_speakers_it_is_a_sign_test_of_the_clips():
    a, b = list("x" * 40 + "y" * 25 + "y" * 35), list("y" * 40 + "x" * 25 + "y" * 35)
    test = paired_test(["y"] * 100, a, b, [""] * 100)
    assert (test.unit, test.units) == ("clips", 100)
    assert test.p_value == pytest.approx(stats.binomtest(40, 65).pvalue, abs=0.01)


def test_systems_that_hardly_disagree_get_an_interval_with_width_or_none():
    labels, speakers = ["x", "y"] * 50, np.repeat(list("abcdefghij"), 10)
    assert paired_test(labels, labels, labels, speakers).interval is None
    low, high = paired_test(labels, ["p", *labels[1:]], ["q", *labels[1:]], speakers).interval
    assert low < -0.02 and high > 0.02  # 100 clips can miss what happens to 3% of all clips
    one_less_each = np.where(np.arange(100) % 10, labels, "y")
    low, high = paired_test(labels, one_less_each, labels, speakers).interval
    assert 0 < low < 0.1 < high


def git(repo, *arguments):
    subprocess.run(["git", *arguments], cwd=repo, check=True, capture_output=True)


def dvc(repo, *arguments):
    subprocess.run([sys.executable, "-m", "dvc", *arguments], cwd=repo, check=True)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """HEAD is weak. The experiment `strong`, run with --temp, has a far better fusion."""
    repo = tmp_path_factory.mktemp("project")
    for run in ("weak", "strong"):
        fake.write_scored(repo / "made" / run, CLIPS, ["baseline", "fusion"])
    strong = fake.make_predictions(CLIPS, skill=9)
    fake.write_predictions(repo / "made/strong", "fusion", strong, transductive=True)
    (repo / "dvc.yaml").write_text(PIPELINE)
    (repo / "params.yaml").write_text("run: weak\n")
    git(repo, "init")
    git(repo, "config", "user.name", "Test")
    git(repo, "config", "user.email", "test@example.invalid")
    dvc(repo, "init", "-q")
    dvc(repo, "config", "core.check_update", "false")
    dvc(repo, "repro", "-q")
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Weak")
    dvc(repo, "exp", "run", "-q", "--temp", "-n", "strong", "-S", "run=strong")
    return repo


@pytest.fixture
def repo(project, tmp_path):
    return shutil.copytree(project, tmp_path / "a projéct")


def test_an_experiment_against_a_commit(project, capsys):
    baseline, fusion = found = compare("HEAD", "strong", repo=project / "made")
    assert baseline.verdict.startswith("No difference")
    assert fusion.verdict == "More than noise: strong is better."
    assert (fusion.test.score_b, fusion.test.p_value) == (1, 2 / 2**8)
    assert fusion.notes == ["strong: reads unlabelled test audio"]
    print_comparisons(found)
    printed = capsys.readouterr().out
    assert all(text in printed for text in (fusion.verdict, *fusion.notes, "8 speakers"))
    (backwards,) = compare("strong", "workspace", "fusion", project)
    assert backwards.verdict == fusion.verdict
    assert backwards.test.difference == -fusion.test.difference


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        ("baseline fusion", "baseline and fusion: Not more than noise."),
        ("strong --system baseline --system Fusion", "More than noise: fusion is better."),
        ("HEAD strong --system fusion", "fusion: More than noise: strong is better."),
    ],
)
def test_the_command_takes_systems_or_experiments(project, monkeypatch, words, verdict):
    monkeypatch.chdir(project)
    assert verdict in CliRunner().invoke(app, ["compare", *words.split()]).stdout


def test_noise_is_called_noise(repo):
    fake.write_predictions(repo / "data", "fusion", fake.make_predictions(CLIPS, seed=5))
    assert compare("HEAD", "workspace", "fusion", repo)[0].verdict == "Not more than noise."


def test_differences_in_the_data_are_named(repo):
    clips = CLIPS.iloc[:60].assign(fold=np.arange(60) % 3)
    clips.loc[0, "label"] = "joy"
    fake.write_scored(repo / "data", clips[::-1], synthetic=True)
    (found,) = compare("strong", "workspace", "fusion", repo)
    assert found.verdict.startswith("Too few speakers") and found.test.clips == 59
    expected = (
        "workspace: synthetic",
        "only in strong, left out: 36",
        "labels differ, left out: 1",
    )
    for text in (*expected, "folds differ", "different audio"):
        assert text in " ".join(found.notes)


def test_a_split_is_compared_on_test_alone(repo, capsys):
    clips = fake.make_split(CLIPS, dev=["s00", "s01"], test=["s02"])
    fake.write_scored(repo / "data", clips, ["fusion"])
    test = pd.read_parquet(repo / "data/predictions/fusion.parquet")
    (found,) = compare("strong", "workspace", "fusion", repo)
    assert found.test.clips == 12
    assert found.test.score_b == pytest.approx(balanced_accuracy_score(test.label, test.predicted))
    print_comparisons([found])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("Too few speakers", "no interval", "dev clips"))


def test_a_repeated_prediction_is_not_counted_twice(repo):
    fake.rewrite_rows(repo / "data/predictions/fusion.parquet", lambda rows: np.r_[rows, 0])
    with pytest.raises(SerError, match=r"(?s)fusion\.parquet of workspace.*1 repeated"):
        compare("HEAD", "workspace", repo=repo)


def test_another_corpus_does_not_pair(repo):
    fake.write_scored(repo / "data", fake.make_clips(["other", "voices"]))
    with pytest.raises(SerError, match="nothing pairs"):
        compare("HEAD", "workspace", repo=repo)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("HEAD", "storng"), "storng is not a finished experiment"),
        (("HEAD~5", "strong"), "HEAD~5 is not a finished experiment"),
        (("HEAD", "strong", "fuson"), "Did you mean fusion"),
    ],
)
def test_unknown_names_are_refused(project, arguments, message):
    with pytest.raises(SerError, match=message):
        compare(*arguments, repo=project)


def test_a_folder_outside_any_project_is_refused(tmp_path):
    with pytest.raises(SerError, match="not in a DVC project"):
        compare("HEAD", "workspace", repo=tmp_path)


def test_a_commit_without_a_run_is_refused(repo):
    git(repo, "rm", "dvc.lock")
    git(repo, "commit", "-m", "Forget the run")
    with pytest.raises(SerError, match="HEAD"):
        compare("HEAD", "strong", repo=repo)


def test_the_workspace_never_stands_in_for_data_missing_from_the_cache(repo):
    lost = file_digest(repo / "made/strong/predictions/fusion.parquet")
    for path in (repo / ".dvc/cache/files").glob("md5/*/*"):
        if file_digest(path) == lost:
            path.unlink()
    with pytest.raises(SerError, match=r"fusion\.parquet of strong is not in DVC's cache"):
        compare("HEAD", "strong", repo=repo)
