"""The report's answers, in plain words."""

import math

from ser.core.text import counted
from ser.evaluation.paired import FEWEST_UNITS
from ser.explanation.gaps import Breakdown, Group
from ser.explanation.learning_curve import Curve
from ser.explanation.ranking import Ranking

ANSWERS = {
    "rising": "Yes. The curve is still rising, so more {} should help.",
    "slowing": "A little. The curve is levelling off, so expect a small gain from more {}.",
    "flat": "Hardly. The curve is flat, so more {} like these would gain little.",
    "unclear": "This run cannot tell. The noise is large enough to hide a gain from more {}.",
    "beyond": "This curve cannot tell. It is of a sample, and ends well before the corpus would.",
}


def headline(ranking: Ranking) -> str:
    name, title = ranking.lead.marked(f"“{ranking.lead.name}”"), ranking.target.title
    if len(ranking.systems) == 1:
        return f"For {title}, {name} is the only system."
    return f"For {title}, the system {name} scores highest{' on dev' if ranking.on_dev else ''}."


def against_chance(ranking: Ranking) -> str:
    target, margin = ranking.target, ranking.score - ranking.chance
    text = f"Its {'test ' if ranking.lead.is_split else ''}{target.metric} is "
    text += target.show(ranking.score)
    if ranking.interval:
        text += " (95% interval {} to {})".format(*map(target.show, ranking.interval))
    if target.rating:
        text += ", where chance is 0 and full agreement is 1."
    else:
        side = "above" if margin >= 0 else "below"
        text += f", {target.show_difference(abs(margin))} {side} chance"
        text += f" ({target.show(ranking.chance)})."
    if ranking.interval and ranking.interval[0] <= ranking.chance:
        text += " This run does not show that it beats chance."
    return text


def against_raters(ranking: Ranking) -> str:
    if not (raters := ranking.agreement):
        return ""
    return f"One rater scores {ranking.target.show(raters['score'])} against the others."


def against_runner_up(ranking: Ranking) -> str:
    if not (test := ranking.lead_test):
        return ""
    second = f"“{ranking.systems[1].name}”"
    if test.identical:
        return f"{second} gives the same answers."
    size = ranking.target.show_difference(abs(test.difference))
    if test.difference < 0:
        subject = f"On test it trails {second} by {size}, which"
    else:
        subject = f"Its lead of {size} over {second}"
    if test.units < FEWEST_UNITS:
        units = counted(test.units, test.unit.removesuffix("s"))
        return f"{subject} cannot be told from noise with {units}."
    noise = "is more than noise" if test.significant else "may be noise"
    among = "" if test.unit == "speakers" else ", for these voices"
    return f"{subject} {noise} ({p_value(test.p_value)}{among})."


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def gaps_found(breakdowns: list[Breakdown]) -> str:
    groups = [(own, group) for own in breakdowns for group in own.groups]
    worse = [
        f"{own.ranking.target.title} where {own.attribute} is “{group.name}”"
        for own, group in groups
        if group.is_worse
    ]
    if worse:
        return f"Scores are worse, by more than noise, for {'; for '.join(worse)}."
    if all(group.p_value is None for _, group in groups):
        return "No gap can be told from noise, as the groups have too few speakers to compare."
    return "No group fares worse than the others by more than noise."


def gap(group: Group) -> str:
    if not group.gap:
        return "nothing to compare"
    if group.p_value is None:
        return "too few speakers to tell"
    if not group.significant:
        return f"may be noise ({p_value(group.p_value)})"
    side = "worse" if group.is_worse else "better"
    return f"{side}, by more than noise ({p_value(group.p_value)})"


def more_data(curve: Curve) -> tuple[str, str]:
    """The answer to "would more data help?", and its evidence."""
    target, (half, last, whole) = curve.target, curve.sizes[[curve.half, -2, -1]]
    change = "raised" if curve.gain >= 0 else "lowered"
    evidence = (
        f"Going from {half:,.0f} to {whole:,.0f} training {curve.unit} {change} the "
        f"{target.metric} by {target.show_difference(abs(curve.gain))}"
    )
    if math.isnan(curve.gain_reach):
        evidence += ", for the one held-out speaker."
    else:
        evidence += f", give or take {target.show_difference(curve.gain_reach)}."
    if last > half:
        evidence += (
            f" The last step, from {last:,.0f}, gave {target.show_difference(curve.last_gain)}."
        )
    if curve.clips < curve.corpus_clips:
        evidence += f" The curve uses {curve.clips:,} of {curve.corpus_clips:,} clips."
    return ANSWERS[curve.answer].format(curve.unit), evidence
