"""Input far past each stated limit, given to `ser` with little memory and processor time."""

import os
import resource
import struct
import subprocess
import sys
import zipfile

import pytest

from ser.corpora.synthetic import generate, speak, write_wav

GIGABYTES, PROCESSOR_SECONDS = 2, 30


def wav(folder, size, rate=8000, channels=1):
    """8-bit samples, as a hole in the file that takes no disk."""
    form = struct.pack("<IHHIIHH", 16, 1, channels, rate, rate * channels, channels, 8)
    with (folder / "anger" / "huge.wav").open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", 36 + size) + b"WAVEfmt " + form)
        file.write(b"data" + struct.pack("<I", size))
        file.truncate(44 + size)


def large_table(folder):
    with (folder / "labels.csv").open("wb") as file:
        file.write(b"file,label\n")
        file.truncate(10**10)


def long_table(folder):
    (folder / "labels.csv").write_text("file,label\n" + "a,b\n" * 20_000_000)


def workbook_bomb(folder):
    with (
        zipfile.ZipFile(folder / "labels.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/sharedStrings.xml", "w") as part,
    ):
        part.writelines([b" " * 10**6] * 200)


def many_classes(folder):
    for number in range(101):
        write_wav(folder / f"class{number}" / "clip.wav", speak("anger", 1, number, 0.2))


def refusal(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (GIGABYTES * 10**9,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS,) * 2)

    done = subprocess.run(
        [sys.executable, "-m", "ser", *arguments], preexec_fn=cap, timeout=300, text=True,
        env=os.environ | {"SER_WORKERS": "2", "OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    assert done.returncode == 1 and "Traceback" not in done.stdout, done.stdout
    return " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: wav(folder, 5 * 10**8), "a clip may last 300 s"),
        (lambda folder: wav(folder, 10**7, rate=1), "sample rate of 1 Hz"),
        (lambda folder: wav(folder, 10**7, rate=10**9), "sample rate of 1000000000 Hz"),
        (lambda folder: wav(folder, 10**8, channels=400), "channels"),
        (large_table, "100 MB"),
        (long_table, "2,000,000 rows"),
        (workbook_bomb, "100 MB"),
        (many_classes, "the most is 100"),
    ],
)
def test_a_corpus_past_a_limit(make, message, tmp_path):
    generate(tmp_path, 2, 1)
    make(tmp_path)
    labels = [part for table in tmp_path.glob("labels.*") for part in ("--labels", table)]
    assert message in refusal("check", tmp_path, *labels)


@pytest.mark.parametrize(
    "change",
    ["branches.width=10000000", "fusion.layers=[10000000]", "folds.count=9999", "best.copies=9999"],
)
def test_a_parameter_past_a_limit(change, tmp_path):
    message = refusal("init", tmp_path, "--corpus", "synthetic", "--set", change)
    assert change.partition(".")[0] in message and not list(tmp_path.iterdir())
