"""Which frames of a recording are speech. Training and prediction both ask here.

ONNX export traces `detect` and `cut`, so they branch with `&` and `np.where`, not `and` and `if`.
"""

from dataclasses import dataclass

import numpy as np

from ser.audio.cues import FRAME, Cues, around, measure, moving_mean, without_rumble

# Lengths are in frames of 32 ms, and levels are ratios of power.
SYLLABLE, WORD, PHRASE, SENTENCE = 4, 10, 16, 47
"""How far to look to each side."""
CLICK_GAP, BREATH_REACH = 10, 36
MARGIN = 5
LONGEST_KEPT_PAUSE = 25
EDGE_WINDOW = 129  # samples
OVER_BACKGROUND, SYLLABLE_DIP, BANG, LONE_WORD = 4, 8, 4, 100  # 6, 9, 6 and 20 dB
LOUD, AUDIBLE = 0.06, 5e-5  # 12 and 43 dB under the voice's peak
SURE, LIKELY, PLAUSIBLE, POSSIBLE = 0.85, 0.5, 0.4, 0.1
"""Silero's chance of speech. The lower it is, the more other evidence is needed."""
SOME, MANY = 0.2, 0.4
"""Shares of the frames around."""


@dataclass(frozen=True)
class Speech:
    """Two flags and the power of each frame."""

    voice: np.ndarray
    kept: np.ndarray
    """The voice with its breaths, sobs and short pauses: all that a feature group may hear."""

    power: np.ndarray


def detect(signal: np.ndarray) -> Speech:
    return from_cues(measure(signal))


def from_cues(cues: Cues, goes_on: bool = False) -> Speech:
    """With `goes_on`, the last frame is only the latest of audio that is still arriving."""
    # Whatever is steady for a second is background, however loud.
    softest = around(cues.power, PHRASE, "edge").min(axis=1)
    sound = cues.power > OVER_BACKGROUND * near(softest, PHRASE)
    tone = near(_lasting(cues.held), 1)
    clear, voice = _voice(cues, softest, sound, tone)
    missed = _missed_syllables(cues, voice, tone)
    if goes_on and not (voice | sound)[-WORD:].any():
        # Loud noise would pass for a syllable until it had lasted a second.
        missed[np.flatnonzero(voice | sound).max(initial=0) + 1 :] = False
    voice |= missed
    voice &= ~_part_of_music(cues, voice, clear, sound)
    peak = near(cues.power * voice, SENTENCE)
    intruding = ~voice & ((cues.power > LOUD * peak) | tone & sound)
    other = sound & ~voice & (cues.power > AUDIBLE * peak)
    soft = other & near(voice, BREATH_REACH) & ~joined_to(intruding, other)
    # A breath counts across a longer gap than a click does.
    close = bridged(voice | soft, CLICK_GAP) | bridged(voice | _lasting(soft), LONGEST_KEPT_PAUSE)
    spoken = joined_to(voice, close & ~intruding)
    margins = near(spoken, MARGIN) & ~intruding
    kept = margins | bridged(spoken, LONGEST_KEPT_PAUSE) & ~(intruding & sound)
    return Speech(voice, kept, cues.power)


def cut(signal: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The kept frames, end to end. A clip with no speech, such as a laugh, stays whole."""
    samples, gaps = np.repeat(kept | ~kept.any(), FRAME)[: signal.size], _gaps(kept)
    for start, end in gaps[gaps[:, 1] - gaps[:, 0] > LONGEST_KEPT_PAUSE - 2 * MARGIN]:
        samples[_whole_pause(signal, start * FRAME, end * FRAME)] = False
    return signal[samples]


def _whole_pause(signal: np.ndarray, start: int, end: int) -> slice:
    """A long pause with its margins, which would make a fluent sentence sound halting."""
    first = np.maximum(0, start - WORD * FRAME)
    nearby = without_rumble(signal[first : end + WORD * FRAME].astype(np.float64))
    power, gap = moving_mean(nearby**2, EDGE_WINDOW, "edge"), slice(start - first, end - first)
    pause = power <= OVER_BACKGROUND * np.quantile(power[gap], 0.4)
    pause[gap] = True
    pauses = runs(pause)
    low, high = pauses[pauses[:, 1] >= gap.stop][0]
    return slice(first + low, first + high)


def runs(flags: np.ndarray) -> np.ndarray:
    """The start and the end of each run of true values."""
    padded = np.concatenate([[False], flags, [False]])
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)


def _gaps(flags: np.ndarray) -> np.ndarray:
    return runs(flags).ravel()[1:-1].reshape(-1, 2)


def near(values: np.ndarray, reach: int) -> np.ndarray:
    """The largest value within reach. For flags, whether any is set."""
    return _count(values, reach) > 0 if values.dtype == bool else around(values, reach).max(axis=1)


def _count(flags: np.ndarray, reach: int) -> np.ndarray:
    """How many are set within reach."""
    totals = np.concatenate([np.zeros(reach + 1, bool), flags, np.zeros(reach, bool)]).cumsum()
    return totals[2 * reach + 1 :] - totals[: flags.size]


def _share(flags: np.ndarray, reach: int) -> np.ndarray:
    return _count(flags, reach) / (2 * reach + 1)


def bridged(flags: np.ndarray, longest: int) -> np.ndarray:
    """Fill the gaps of up to `longest` frames."""
    filled = flags.copy()
    for start, end in _gaps(flags):
        filled[start:end] = end - start <= longest
    return filled


def _voice(
    cues: Cues, softest: np.ndarray, sound: np.ndarray, tone: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The frames of clear speech, and those of any voice.

    Silero alone misses shouts, sobs and whispers, and takes some chimes for words.
    """
    chance = around(cues.chance, SYLLABLE).mean(axis=1)
    gliding = _share(cues.gliding, WORD)
    held = _share(cues.held & sound, WORD)
    dips = _dips_between_syllables(cues.power)
    syllabic = sound & (dips >= 3) & ~near(tone, PHRASE)

    clear = (chance > SURE) & (held < SOME) & ~tone
    spoken = sound & (chance > LIKELY) & (gliding > SOME / 4 + held)
    cried = sound & near(chance > POSSIBLE, WORD) & (gliding > SOME + held) & (dips > 0)
    shouted = syllabic & (gliding > MANY)
    whispered = syllabic & (chance > PLAUSIBLE)
    # After seconds of noise, Silero can pass over a single word altogether.
    rising = cues.power > LONE_WORD * softest
    lone = rising & (_share(cues.gliding & rising, SYLLABLE) > MANY)
    lone &= (dips < 2) & ~near(tone, PHRASE) & (_share(rising, 2 * PHRASE) < MANY)

    pitched = bridged(cues.gliding & (gliding > held), 2 * SYLLABLE)
    likely = (cues.chance > LIKELY) & ~(tone & (held > gliding))
    likely |= syllabic | sound & near(pitched, 1)
    return clear, joined_to(clear | spoken | cried | shouted | whispered | lone, bridged(likely, 2))


def _dips_between_syllables(power: np.ndarray) -> np.ndarray:
    """For each frame, the number of such dips within half a second."""
    sides = around(power, SYLLABLE)
    rims = np.minimum(sides[:, :SYLLABLE].max(axis=1), sides[:, -SYLLABLE:].max(axis=1))
    lowest = power == around(power, 2).min(axis=1)
    return _count(lowest & (rims > SYLLABLE_DIP * power), PHRASE)


def _missed_syllables(cues: Cues, voice: np.ndarray, tone: np.ndarray) -> np.ndarray:
    """Loud sound that runs on from the voice, unless it is a bang, a tone or music."""
    peak, missed = near(cues.power * voice, SENTENCE), np.zeros_like(voice)
    loud = (cues.power > LOUD * peak) & (peak > 0) & ~voice
    touching = near(voice, SYLLABLE)
    for start, end in runs(bridged(loud, SYLLABLE) & ~voice):
        run = slice(start, end)
        bang = (cues.power[run].max() > BANG * peak[run].max()) & (cues.gliding[run].mean() < SOME)
        music = tone[run].any() | (end - start > 2 * PHRASE)
        missed[run] = touching[run].any() & ~(bang | music)
    return missed


def _part_of_music(
    cues: Cues, voice: np.ndarray, clear: np.ndarray, sound: np.ndarray
) -> np.ndarray:
    """Drumbeats that passed for syllables, known by the loud non-speech that surrounds them."""
    music, other = np.zeros_like(voice), cues.power * (sound & ~voice)
    for start, end in runs(voice & ~joined_to(near(clear, SENTENCE), voice)):
        nearby = other[np.maximum(0, start - 2 * SENTENCE) : end + 2 * SENTENCE]
        goes_on = (nearby > LOUD * cues.power[start:end].max()).sum() > 2 * PHRASE
        music[start:end] = goes_on & (cues.gliding[start:end].mean() < SOME)
    return music


def _lasting(flags: np.ndarray) -> np.ndarray:
    """The runs of three frames or more."""
    return near(~near(~flags, 1), 1)


def joined_to(seeds: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """The runs of `flags` that hold a seed."""
    joined = np.zeros_like(flags)
    for start, end in runs(flags):
        joined[start:end] = seeds[start:end].any()
    return joined
