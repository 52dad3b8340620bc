import io
import re

import pytest
from ruamel.yaml import YAML

import stages
from ser.corpora.settings import Source
from ser.project.documents import round_trip
from ser.project.parameters import check_params, default_params
from tests.projects import TINY, raw_params

round_trip().dump(default_params(), stream := io.StringIO())
DEFAULT_TEXT = stream.getvalue()


@pytest.fixture(autouse=True)
def _in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    """What a stage gets from params.yaml, given as bytes or as changes to the defaults."""

    def read(content):
        if isinstance(content, bytes):
            (tmp_path / "params.yaml").write_bytes(content)
        else:
            YAML(typ="safe").dump(raw_params(TINY | content), tmp_path / "params.yaml")
        found = []
        stages.run(lambda params: found.append(check_params(params)))
        return found[0]

    return read


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("model.dropuot", 0.1, "model.dropuot is no parameter. Did you mean dropout?"),
        ("sead", 1, "sead is no parameter. Did you mean seed?"),
        ("model.dropout", 1.5, "model.dropout is 1.5. It should be less than 1."),
        ("model.dropout", float("nan"), "model.dropout is nan"),
        ("model.dropout", "0,1", "model.dropout is '0,1'"),
        ("model.dropout", None, "model.dropout is empty"),
        ("model", 0.1, "model must hold `name: value` lines."),
        ("model", {}, "model.dropout is missing."),
        ("folds.count", 1, "folds.count is 1"),
        ("folds.count", 2.5, "folds.count is 2.5"),
        ("finetune.epochs", True, "finetune.epochs is 'True'"),
        ("folds.scheme", "speakers", "folds.scheme is 'speakers'. It should be 'speaker', "),
        ("svm.c", [], "svm.c is []. It should have at least 1 item"),
        ("svm.c", [1, -1], "svm: each value in c must lie between"),
        ("systems.best", False, "export.system is best, but systems.best is false"),
        (
            "corpus.more",
            {"b": {"pth": "x"}},
            "corpus.more.b.pth is no parameter. Did you mean path",
        ),
        ("corpus.columns", {"lable": "Mood"}, "corpus: columns.lable is no role"),
        ("corpus.more", {"b": {"columns": {"file": ["a"]}}}, "columns.file must be one header"),
        ("branches.hidden", {"is1o": [8]}, "branches.hidden.is1o is no group. Did you mean is10?"),
        ("features", {"is10": {}}, "features.groups is missing."),
        ("features.groups", ["egemap"], "egemap is no feature group. Did you mean egemaps?"),
        ("features.wisper", {}, "wisper is no feature group. Did you mean whisper?"),
        ("features.whisper.modle", "x", "features.whisper.modle is no parameter"),
        ("features.whisper.precision", "int4", "features.whisper.precision is 'int4'"),
        ("features.whisper_inner", {"model": "x"}, "Its parameters are features.whisper"),
        ("best.groups", ["frames"], "frames gives frames"),
    ],
)
def test_a_wrong_parameter_stops_the_first_stage_by_name(read, name, value, message):
    with pytest.raises(SystemExit, match=re.escape(message)):
        read({name: value})


def test_all_faults_are_listed_together(read):
    with pytest.raises(SystemExit, match=r"(?s)folds\.count.*model\.dropout"):
        read({"folds.count": 0, "model.dropout": -1})


@pytest.mark.parametrize(
    ("name", "slip", "meant"),
    [
        ("folds.scheme", " Stratified", "stratified"),
        ("svm.kernels", "RBF", ["rbf"]),
        ("audio.trim", "no", False),
        ("folds.count", "5", 5),
        ("corpus.path", "", "data/unset"),
        ("corpus.columns", None, {}),
        ("corpus.columns", {"label": 2}, {"label": "2"}),
        ("corpus.classes", None, {}),
        ("corpus.classes", {1: "anger"}, {"1": "anger"}),
        ("features.is10", None, {}),
    ],
)
def test_an_unambiguous_slip_is_read_as_meant(read, name, slip, meant):
    assert read({name: slip}) == read({name: meant})


def test_a_further_corpus_may_be_just_a_name(read):
    assert read({"corpus.more": {"ravdess": None}}).corpus.more == {"ravdess": Source()}


def test_parameters_from_before_corpus_columns_still_hold(read):
    earlier = DEFAULT_TEXT.replace("  columns: {}\n", "")
    assert earlier != DEFAULT_TEXT
    assert read(earlier.encode()) == read(DEFAULT_TEXT.encode())


def test_a_small_number_as_dvc_writes_it_is_a_number(read):
    text = re.sub(r"dropout: \S+", "dropout: 1e-05", DEFAULT_TEXT)
    assert read(text.encode()).model.dropout == 0.00001


def test_a_file_saved_on_windows_is_the_same(read):
    saved = DEFAULT_TEXT.replace("\n", "\r\n").encode("utf-8-sig")
    assert read(saved) == read(DEFAULT_TEXT.encode())


@pytest.mark.parametrize("ending", [b"seed: 1\n", b"\tx: [", b"# caf\xe9\n"])
def test_broken_yaml_is_named(read, ending):
    with pytest.raises(SystemExit, match=r"params\.yaml is not valid YAML"):
        read(DEFAULT_TEXT.encode() + ending)
