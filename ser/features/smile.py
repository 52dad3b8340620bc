"""openSMILE's functionals of a clip, through its C interface.

The `Smile` class builds pandas tables for every clip, and refuses to run from a folder whose
name is not ASCII. The library beneath it does neither.
"""

import ctypes
import os
import weakref
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ser.features.base import Extractor, FeatureGroup

if TYPE_CHECKING:
    from opensmile.core.lib import OpenSMILE

SOURCE, SINK = "extsource", "extsink"
INCLUDES = {
    "source": "standard_external_wave_input.conf.inc",
    "sink": "standard_external_data_output_single.conf.inc",
    "bufferModeRbConf": "BufferModeRb.conf.inc",
    "frameModeFunctionalsConf": "FrameModeFunctionals.conf.inc",
}
FEWEST_SAMPLES = 1600
FULL_SCALE = 32768


class SmileGroup(FeatureGroup):
    """One of openSMILE's standard sets, named as in `opensmile.FeatureSet`."""

    feature_set: ClassVar[str]
    licence = "openSMILE's licence allows research use only, also of models made with its features."

    def columns(self) -> list[str]:
        return list(_names(self.feature_set))

    def record(self) -> dict[str, Any]:
        return {"feature_set": self.feature_set, "opensmile": version("opensmile")}

    def load(self) -> Extractor:
        # The library's first start fills tables that all threads share.
        _names(self.feature_set)
        return partial(_functionals, self.feature_set, [])


def _functionals(feature_set: str, idle: list["OpenSMILE"], samples: np.ndarray) -> np.ndarray:
    """Resetting an `idle` instance builds its components anew, in half the time of starting one."""
    try:
        smile = idle.pop()
    except IndexError:
        smile = _start(feature_set)
    rows: list[np.ndarray] = []
    smile.external_sink_set_callback(SINK, lambda row: rows.append(row.copy()))
    smile.external_audio_source_write_data(SOURCE, _pcm(samples))
    smile.external_audio_source_set_eoi(SOURCE)
    smile.run()
    smile.reset()
    smile._callbacks.clear()
    idle.append(smile)
    return np.nan_to_num(rows[0], posinf=0, neginf=0)


def _pcm(samples: np.ndarray) -> bytes:
    """16-bit samples. A clip beyond full scale is turned down, as clipping would add harmonics."""
    padded = np.pad(samples, (0, max(0, FEWEST_SAMPLES - len(samples))))
    scaled = padded / max(1, np.abs(padded).max()) * FULL_SCALE
    return np.minimum(scaled, FULL_SCALE - 1).astype(np.int16).tobytes()


@cache
def _names(feature_set: str) -> tuple[str, ...]:
    smile = _start(feature_set)
    count = smile.external_sink_get_num_elements(SINK)
    return tuple(smile.external_sink_get_element_name(SINK, i) for i in range(count))


def _start(feature_set: str) -> "OpenSMILE":
    """`OpenSMILE.initialize`, with paths in the system's encoding."""
    from opensmile import FeatureSet
    from opensmile.core import lib

    root = Path(lib.root, "config")
    config = os.fsencode(root / f"{FeatureSet[feature_set].value}.conf")
    options = [part for name, file in INCLUDES.items() for part in (name, root / "shared" / file)]
    flat = lib.c_char_p_arr([os.fsencode(part) for part in options])
    smile = lib.OpenSMILE()
    smile._smileobj, smile._callbacks = lib.smileapi.smile_new(), []
    weakref.finalize(smile, lib.smileapi.smile_free, smile._smileobj).atexit = False
    quiet = (0, False, False, ctypes.c_void_p())
    smile._check_smile_result(
        lib.smileapi.smile_initialize(smile._smileobj, config, len(INCLUDES), flat, *quiet)
    )
    return smile
