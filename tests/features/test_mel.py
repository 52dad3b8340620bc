import librosa
import numpy as np
import pytest

from ser.features.mel import mel_filters


@pytest.mark.parametrize(
    ("fft", "bands", "dtype"),
    [(512, 40, np.float32), (400, 80, np.float64), (400, 128, np.float64)],
)
def test_the_filters_equal_librosas(fft, bands, dtype):
    theirs = librosa.filters.mel(sr=16_000, n_fft=fft, n_mels=bands, dtype=dtype).T
    np.testing.assert_allclose(mel_filters(fft, bands, dtype), theirs, rtol=1e-7, atol=1e-15)
