import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_absolute_error

from ser.evaluation.paired import paired_rating_test
from ser.evaluation.scoring import Scores


def rated(random, speakers=10, clips=30, offset=0.4, noise=0.5):
    """True ratings, and a maker of predictions whose errors are partly each speaker's own."""
    who = np.repeat(np.arange(speakers), clips)
    true = random.normal(3, 1, len(who)) + random.normal(0, 0.3, speakers)[who]

    def predict(noise=noise):
        errors = random.normal(0, noise, len(who)) + random.normal(0, offset, speakers)[who]
        return 0.8 * true + 0.7 + errors

    return who.astype(str), true, predict


def figures(speakers, true, predicted):
    table = pd.DataFrame({"speaker": speakers, "label": "", "joy": true})
    table["predicted_joy"] = predicted
    table["predicted_joy_low"], table["predicted_joy_high"] = predicted - 1, predicted + 1
    return Scores(table, False, "The table", ["joy"]).figures()


def lins_concordance(true, predicted):
    """As Lin wrote it: Pearson's r, times a correction for shifts in scale and place."""
    scale = true.std() / predicted.std()
    shift = (true.mean() - predicted.mean()) / np.sqrt(true.std() * predicted.std())
    return stats.pearsonr(true, predicted)[0] * 2 / (scale + 1 / scale + shift**2)


@pytest.mark.parametrize(("scale", "place"), [(1, 0), (0.01, -5), (100, 1e6)])
def test_scores_equal_their_definitions_on_the_rated_clips(scale, place):
    speakers, true, predict = rated(np.random.default_rng(0))
    true, predicted = scale * true + place, scale * predict() + place
    found = figures(speakers, np.where(np.arange(300) % 3, true, np.nan), predicted)
    true, predicted = (values[np.arange(300) % 3 > 0] for values in (true, predicted))
    assert (found["clips"], found["clips_joy"]) == (300, 200) and "uar" not in found
    expected = {
        "ccc_joy": lins_concordance(true, predicted),
        "pearson_joy": stats.pearsonr(true, predicted)[0],
        "mae_joy": mean_absolute_error(true, predicted),
        "coverage_joy": np.mean(abs(true - predicted) <= 1),
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("count", [4, 18])
def test_intervals_hold_the_score_of_all_such_speakers(count):
    random = np.random.default_rng(0)
    speakers, true, predict = rated(random, 4000, 10)
    truth, held = figures(speakers, true, predict()), []
    for _ in range(150):
        speakers, true, predict = rated(random, count)
        found = figures(speakers, true, predict())
        keys = ("ccc_joy", "pearson_joy", "mae_joy")
        held.append([found[f"{key}_low"] <= truth[key] <= found[f"{key}_high"] for key in keys])
    assert ((np.mean(held, axis=0) >= 0.88) & (np.mean(held, axis=0) < 0.995)).all()


def test_one_speaker_has_no_interval_and_a_constant_guess_scores_nothing():
    speakers, true, _ = rated(np.random.default_rng(0), speakers=1)
    found = figures(speakers, true, np.full(30, 3.1))
    assert (found["ccc_joy"], found["pearson_joy"], found["ccc_joy_low"]) == (0, 0, None)


def test_the_paired_test_seldom_cries_wolf_and_finds_a_real_gain():
    random, alarms, gains = np.random.default_rng(0), [], []
    for _ in range(200):
        speakers, true, predict = rated(random)
        alarms.append(paired_rating_test(true, predict(), predict(), speakers).significant)
        worse, better = predict(1.0), predict()
        gains.append(test := paired_rating_test(true, worse, better, speakers))
    assert np.mean(alarms) < 0.09 and np.mean([test.significant for test in gains]) > 0.8
    assert all((test.interval[0] > 0) == (test.significant) for test in gains)
    expected = lins_concordance(true, better) - lins_concordance(true, worse)
    assert test.difference == pytest.approx(expected) and test.interval[1] > expected
