import io

import pytest
from rich.console import Console

from ser.corpora.synthetic import speak, write_wav
from ser.project.check import check, print_findings
from ser.settings import Source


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
