import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser.evaluation.outputs import evaluate
from ser.evaluation.rounding import fraction, percent, points, stored
from ser.report.page import write_report
from tests import fake_data as fake


@given(st.integers(1, 1000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_a_stored_score_shows_the_digits_of_the_exact_one(counts):
    score = counts[0] / counts[1]
    assert f"{percent(stored(score))}%" == f"{score:.1%}"
    assert float(fraction(score)) == pytest.approx(float(percent(score)) / 100)


def test_zero_has_no_sign():
    assert {show(x) for show in (percent, points) for x in (-0.0, -1e-17, -4e-4, 4e-4)} == {"0.0"}
    assert (fraction(-1e-5), str(stored(-1e-17))) == ("0.000", "0.0")
    assert (points(0.012), points(-0.012)) == ("+1.2", "-1.2")


def test_a_score_is_rounded_once(tmp_path, capsys):
    """90 of 139 is 64.748%, which by way of 0.6475 would become 64.8%."""
    clips = fake.make_clips(speakers=139, labels=["a"], takes=1)
    fake.write_scored(tmp_path, clips, systems=())
    fake.write_audio(tmp_path, clips, seconds=0.02)
    said = np.where(np.arange(139) < 90, "a", "b")
    fake.write_predictions(tmp_path, "baseline", clips.assign(predicted=said, p_a=0.5, p_b=0.5))
    evaluate(tmp_path, ["baseline"], tmp_path)
    write_report(tmp_path, ["baseline"], tmp_path / "report.html")
    summary = json.loads((tmp_path / "summary.json").read_bytes())["baseline"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"{summary['uar']:.1%}" == "64.7%"
    assert capsys.readouterr().out.count("64.7%") == 2
    assert re.findall(r"<b>([\d.]+)</b>", page)[:2] == ["64.7", "64.7"]
