import io

import pytest
from rich.console import Console
from typer.testing import CliRunner

from ser.cli import app
from ser.corpora.settings import Source
from ser.corpora.synthetic import speak, write_wav
from ser.errors import SerError
from ser.project.check import check, print_findings


@pytest.fixture
def source(tmp_path):
    for take, name in enumerate(["ann/[bold]sad/1", "ann/[bold]sad/2", "ann/calm/1", "bob/calm/1"]):
        write_wav(tmp_path / f"{name}.wav", speak("neutral", 1, take, seconds=0.5 * (take + 1)))
    return Source(path=str(tmp_path), pattern="{speaker}/{label}/*")


def printed(findings):
    print_findings(findings, Console(file=(text := io.StringIO()), width=80))
    return [" ".join(line.split()) for line in text.getvalue().splitlines()]


def test_classes_by_speaker_and_durations(source):
    lines = printed(findings := check(source))
    assert findings.ok
    assert lines[1] == "Clip length: shortest 0.5 s, median 1.2 s, longest 2.0 s"
    assert lines[2:6] == ["speaker [bold]sad calm all", "ann 2 1 3", "bob 0 1 1", "all 2 2 4"]
    assert "Only one speaker has the class [bold]sad (ann)" in lines[6]


def test_every_problem_is_shown_at_once(source, tmp_path):
    for n in range(60):
        (tmp_path / f"bob/calm/empty{n}.wav").touch()
    (tmp_path / "\x1b[2Jloose.wav").touch()
    lines = printed(findings := check(source))
    assert not findings.ok
    assert sum(line.startswith("Problem:") for line in lines) == 61
    assert "\x1b" not in "".join(lines)
    assert check(source, skip_bad=True).ok


def test_errors_are_findings_too(source, tmp_path):
    for findings, cause in (
        (check(source, {"calm": None}, skip_bad=True), "only one class"),
        (check(Source(path=str(tmp_path / "missing"))), "not a folder"),
    ):
        assert not findings.ok
        assert cause in printed(findings)[-2]


def ser_check(*arguments):
    result = CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)
    return result.exit_code, result.stdout


@pytest.fixture
def with_table(source, tmp_path):
    rows = ["ann/calm/1,x,ann", "bob/calm/1,y,bob", "2,z,ann", "gone.wav,x,bob"]
    (tmp_path / "t.csv").write_text("\n".join(["take,Mood,who", *rows]))
    (tmp_path / "speakers.csv").write_text("speaker,age\nann,30")
    return tmp_path


def test_columns_and_parameters_from_the_command_line(with_table):
    options = [
        "--column",
        "file=take",
        "--column",
        "Label=mood",
        "-S",
        "corpus.columns.speaker=who",
    ]
    options += ["-S", "corpus.skip_bad=true", "-S", "corpus.classes={z: x}"]
    code, text = ser_check(with_table, *options)
    assert code == 0
    assert "3 clips, 2 classes, 2 speakers" in text
    assert "Table t.csv: file = take, label = Mood, speaker = who. Ignored columns: none." in text
    assert "Ignored tables: speakers.csv." in text
    assert str(with_table) not in text


@pytest.mark.parametrize("fault", ["corpus.classes={typo: x}", "corpus.columns.speaker=nobody"])
def test_the_account_is_given_when_the_check_fails(with_table, fault):
    options = ["--column", "file=take", "--column", "label=Mood", "-S", fault]
    code, text = ser_check(with_table, *options)
    assert code == 1
    assert "Table t.csv: file = take, label = Mood. Ignored columns: who." in text


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--column", "lable=Mood"), "Did you mean label?"),
        (("--column", "Mood"), "Write it like"),
        (("-S", "folds.count=2"), "only corpus"),
        (("-S", "corpus.skip_bda=true"), "Did you mean skip_bad?"),
    ],
)
def test_a_wrong_option_is_named(tmp_path, option, message):
    with pytest.raises(SerError, match=message):
        ser_check(tmp_path, *option)


@pytest.mark.parametrize(("labels", "advised"), [(("angry", "Sad"), True), (("x", "sad"), False)])
def test_a_small_corpus_is_told_of_the_ready_model_if_they_share_classes(tmp_path, labels, advised):
    for label in labels:
        write_wav(tmp_path / label / "a.wav", speak("anger", label, 1))
    notes = check(Source("custom", str(tmp_path))).notes
    assert any("best.start_from=ready" in note for note in notes) == advised
