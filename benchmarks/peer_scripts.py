"""The timings that run in the peers' environment, which has no ser. Each prints its seconds."""

import statistics
import sys
import time

import numpy as np


def frames(clips_file: str) -> float:
    from pyAudioAnalysis.ShortTermFeatures import feature_extraction
    from threadpoolctl import threadpool_limits

    clips = [clip * 2**15 for clip in np.load(clips_file).values()]
    with threadpool_limits(1):
        start = time.perf_counter()
        for clip in clips:
            feature_extraction(clip, 16_000, 400, 160, deltas=False)
        return time.perf_counter() - start


def loaded_model(folder: str, *files: str) -> float:
    """nkululeko's public calls load the encoder each time. Here it stays, which favours it."""
    import audiofile
    import pandas as pd
    from nkululeko import infer
    from nkululeko.experiment_context import use_context
    from nkululeko.feat_extract.feats_whisper import Whisper

    bundle, times = infer._load_bundle(folder), []
    with use_context(infer._setup_context(bundle)):
        (name,) = infer.Util("infer").config_val_list("FEATS", "type", None)
        encoder = Whisper("benchmark", None, name)
        for file in files:
            start = time.perf_counter()
            values = pd.DataFrame([encoder.extract_sample(*audiofile.read(file))])
            bundle["model_clf"].predict_proba(bundle["scaler"].transform(values.to_numpy()))
            times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


if __name__ == "__main__":
    print(globals()[sys.argv[1]](*sys.argv[2:]))
