"""Each test plants one cause in a made-up run, and looks for it in what the report says."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.gaps import SCENES, share_flagged
from ser.core.tables import DataFolder
from ser.evaluation.scoring import Scores, read_systems
from ser.explanation.contrast import contrast, holm
from ser.explanation.egemaps_names import readable_name
from ser.explanation.explain import Explanation
from ser.explanation.gaps import grouped
from ser.explanation.suspects import dispute, write_suspects
from ser.features import egemaps
from ser.metadata.manifest import classes_of, predicted_columns
from ser.report import verdict
from ser.report.page import write_report
from ser.splits.parts import read_clips
from tests import fake_data as fake


def explain(data, clips, best=None, features=None, group="egemaps", **options):
    """`best` is that system's predictions, and `features` a table with a row for each clip."""
    fake.write_scored(data, clips, **{"systems": ["baseline"]} | options)
    if best is not None:
        fake.write_predictions(data, "best", best)
    if features is not None:
        fake.write_features(data, clips, features.to_numpy(), [*map(str, features)], group)
    folder = DataFolder(data)
    systems, clips = read_systems(data, folder.systems), read_clips(folder)
    return Explanation(data, systems, clips, classes_of(clips))


def answered(clips, heard, skill=3):
    """The predictions of a system that hears these labels."""
    table = fake.make_predictions(clips.assign(label=heard), skill, seed=7)
    return table.assign(label=clips["label"])


def test_the_verdict_weighs_the_lead_and_names_the_confused_pair(tmp_path):
    clips = fake.make_clips(8, "abcde")
    heard = clips["label"].mask(clips["id"].str.endswith("-1-0"), "d")
    found = explain(tmp_path, clips, answered(clips, heard, 5))
    ranking = found.rankings[0]
    assert "“best” scores highest" in verdict.headline(ranking)
    assert re.search(
        r"is 95.0%.*75.0 points above chance \(20.0%\)", verdict.against_chance(ranking)
    )
    assert "over “baseline” is more than noise (p = 0.008)" in verdict.against_runner_up(ranking)
    assert found.limits[0].title == "“b” and “d” are confused"


def test_a_guess_is_not_said_to_beat_chance(tmp_path):
    clips = fake.make_clips(8)
    ranking = explain(tmp_path, clips, fake.make_predictions(clips, 0), systems=()).rankings[0]
    assert "does not show that it beats chance" in verdict.against_chance(ranking)


def test_dev_chooses_the_system_and_a_mixed_page_shows_both_targets(tmp_path):
    clips = fake.with_ratings(fake.make_clips(8))
    clips = fake.make_split(clips, dev=["s00", "s01"], test=["s02", "s03"])
    fake.write_everything(tmp_path, clips, 0.02, systems=["baseline", "best"])
    for system, part in {"baseline": "test", "dev/best": "dev"}.items():
        fake.write_predictions(
            tmp_path, system, fake.make_predictions(fake.rows_of(clips, part), 9)
        )
    write_report(tmp_path, ["baseline", "best"], tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    for target in ("the classes", "arousal"):
        assert f"For {target}, the system “best” scores highest on dev." in page
    assert "On test it trails “baseline”" in page and "Few speakers" in page
    assert not re.search(r"\bnan\b", re.sub(r'base64,[^"]+', "", page))


@pytest.mark.parametrize(
    ("record", "title"),
    [
        ({}, "Speaker “s03” is hard"),
        ({"overlap": True}, "Speakers may overlap"),
        (
            {"agreement": {"label": {"raters": 3, "alpha": 0.4, "score": 0.6}}},
            "The raters disagree",
        ),
    ],
)
def test_limits_follow_the_evidence(tmp_path, record, title):
    clips = fake.make_clips(8)
    heard = clips["label"].mask(clips["speaker"] == "s03", np.roll(clips["label"], 4))
    found = explain(tmp_path, clips, answered(clips, heard, 6), **record)
    assert title in [limit.title for limit in found.limits]


def test_a_model_far_below_the_raters_is_not_excused_by_them(tmp_path):
    raters = {"label": {"raters": 3, "alpha": 0.9, "score": 0.95}}
    limit = explain(tmp_path, fake.make_clips(8), agreement=raters).limits[0]
    assert limit.title == "The model misses what people hear" and "95.0%" in limit.evidence


def test_swapped_labels_and_wrong_ratings_head_the_spreadsheet(tmp_path):
    clips = fake.with_ratings(fake.make_clips(6, ["=1+1", "生气", "calm"]), ["valence"])
    best = fake.make_predictions(clips, skill=6)
    clips.loc[[1, 2], "label"], clips.loc[9, "rating_valence"] = "生气", -1.5
    best = best.assign(label=clips["label"], valence=clips["rating_valence"])
    write_suspects(
        explain(tmp_path, clips, best, systems=()).suspects, path := tmp_path / "suspects.csv"
    )
    table = pd.read_csv(path, dtype=str).set_index("id")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfrank,") and len(table) >= len(clips) / 10
    assert set(table.index[:3]) == set(clips["id"][[1, 2, 9]]) and table.index.is_unique
    assert table.loc[clips["id"][1], ["label", "suggested"]].tolist() == ["生气", "'=1+1"]
    assert table.loc[clips["id"][9], ["target", "label"]].tolist() == ["valence", "-1.5"]


def test_a_class_that_training_lacked_is_not_suspect(tmp_path):
    clips = fake.make_clips(6)
    best = fake.make_predictions(clips, skill=9).assign(p_rare=0.0)
    clips.loc[:3, "label"] = best.loc[:3, "label"] = "rare"
    assert "rare" not in set(explain(tmp_path, clips, best).suspects["label"])


def test_a_real_gap_is_found_and_one_of_class_mix_is_not(tmp_path):
    clips = fake.make_clips(12, takes=8)
    take, second = clips["id"].str[-1].astype(int), clips["speaker"] >= "s06"
    clips["attribute_language"] = np.where(take < 4, "da", "en")
    clips["attribute_site"] = np.where(second & (clips["label"] != "joy"), "north", "south")
    wrong = (clips["label"] == "joy") | (take < 2)
    heard = clips["label"].mask(wrong, np.roll(clips["label"], 8))
    language, site = explain(tmp_path, clips, answered(clips, heard, 9), systems=()).gaps
    assert language.groups[0].gap.difference == pytest.approx(1 / 3)
    assert verdict.gap(language.groups[0]).startswith("worse, by more than noise")
    assert verdict.gaps_found([language, site]).endswith("the classes where language is “da”.")
    north, south = site.groups
    assert north.scores.pooled.uar - south.scores.pooled.uar == pytest.approx(0.25)
    assert north.gap.difference == pytest.approx(0) and not north.significant


@pytest.mark.parametrize("paired", [False, True])
def test_a_contrast_is_the_t_test_on_speakers(paired):
    means = np.random.default_rng(1).normal(size=(2, 40)) + np.array([[0.4], [0]])
    units = np.arange(80) % (40 if paired else 80)
    errors = pd.DataFrame({"unit": units, "stratum": 0, "error": means.ravel()})
    found = contrast(errors.loc[errors.index.repeat(5)], np.arange(400) < 200)
    reference = stats.ttest_rel(*means) if paired else stats.ttest_ind(*means, equal_var=False)
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(reference.statistic), 39))


def test_false_alarms_are_rare_among_many_groups():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    assert share_flagged(SCENES["Between speakers, 6 groups of 4"], 150) <= 0.06


def test_a_rating_at_the_end_of_its_scale_is_not_disputed_by_rounding():
    true = np.tile([3.0, 5.0, 7.0], 4)
    clips = pd.DataFrame({"id": list("abcdefghijkl"), "speaker": "", "label": "", "joy": true})
    for seed in range(10):
        systems = []
        for place, errors in enumerate(np.random.default_rng(seed).uniform(-0.5, 0.5, (2, 12))):
            answers = (np.clip(true + errors + shift, 3, 7) for shift in (0, -1, 1))
            table = clips.assign(**dict(zip(predicted_columns("joy"), answers, strict=True)))
            systems.append(system := Scores(table, False, "", ["joy"]))
            system.name, system.dev = str(place), None
        assert not dispute(systems, clips)["disputed"].any()


def test_numbers_are_binned_and_many_values_pooled():
    ages = grouped(pd.Series(["", *(f"{age},5" for age in range(6, 14))]))
    assert list(ages.categories) == ["6,5 to 7,5", "8,5 to 9,5", "10,5 to 11,5", "12,5 to 13,5"]
    assert ages.codes.tolist() == [-1, 0, 0, 1, 1, 2, 2, 3, 3]
    mixed = grouped(pd.Series(["not given", *map(str, range(20, 40))]))
    assert list(mixed.categories) == ["20 to 24", "25 to 29", "30 to 34", "35 to 39", "not given"]
    towns = grouped(pd.Series(["big", "big", *(f"town {n}" for n in range(40))]))
    assert len(towns.categories) == 12 and towns.categories[-1] == "30 other values"


def test_all_88_features_have_their_own_readable_name():
    names = {readable_name(column) for column in egemaps.Group().columns()}
    assert len(names) == 88 and not any("_" in name for name in names)


def test_cues_skip_duplicates_offsets_and_what_half_the_speakers_do(tmp_path):
    clips = fake.make_clips(12, ["angry", "calm"], takes=12)
    clips = clips[(clips["fold"] < 5) | (clips["label"] == "calm") | (clips.index % 3 == 0)]
    angry, random = (clips["label"] == "angry").to_numpy(), np.random.default_rng(0)
    fake.write_scored(tmp_path, clips, systems=())
    order = pd.unique(read_clips(DataFolder(tmp_path))["speaker"])
    values = random.normal(size=(len(clips), 5))
    values[:, 0] -= 2 * angry
    values[:, 1] = values[:, 0] + 0.2 * values[:, 1]
    values[:, 2] += 20 * (clips["fold"] < 5)  # These speakers are angry more often.
    values[:, 3] += 3 * angry * clips["speaker"].isin(order[::2])
    values[:, 4] += 3 * angry * clips["speaker"].isin(order[1::2]) - 3 * angry
    columns = egemaps.Group().columns()[2:7]
    found = explain(tmp_path, clips, features=pd.DataFrame(values, columns=columns)).cues[0]
    assert (found.title, found.speakers, len(found.cues)) == ("angry", 6, 1)
    assert found.cues[0].column in columns[:2] and -2 < found.cues[0].effect < -1


@pytest.mark.parametrize(("signal", "answer"), [(0.08, "rising"), (3, "flat")])
def test_the_curve_rises_only_where_data_is_short(tmp_path, signal, answer):
    clips, random = fake.with_ratings(fake.make_clips(20)), np.random.default_rng(0)
    means = signal * random.normal(size=(3, 1000))
    values = means[pd.factorize(clips["label"])[0]] + random.normal(size=(len(clips), 1000))
    found = explain(tmp_path, clips, features=pd.DataFrame(values), group="other")
    classes, *ratings = found.curves
    assert (classes.answer, classes.sizes[-1], found.cues) == (answer, 16, None)
    # The features say nothing of the ratings, so a score would show a leak.
    assert all(abs(curve.scores).max() < 0.15 for curve in ratings)
