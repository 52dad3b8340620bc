"""From a recording to the samples that a feature group hears: decoding, speech, level."""
