"""The real stages with tiny settings, run in this process to spare each one's start-up."""

import importlib
import json
import os
import sys
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pandas as pd
from ruamel.yaml import YAML

from ser.code import ROOT
from ser.validation import parse_params

TINY = {
    "corpus.name": "synthetic",
    "folds.count": 2,
    "features.groups": ["egemaps"],
    "branches.width": 16,
    "branches.hidden": {"egemaps": [24], "is10": [24]},
    "pretrain.epochs": 2,
    "finetune.epochs": 10,
    "finetune.batch_size": 16,
    "finetune.learning_rate": 0.003,
    "fusion.layers": [16, 16, 32],
    "fusion.epochs": 10,
    "fusion.batch_size": 16,
    "fusion.learning_rate": 0.003,
    "svm.c": [1],
    "svm.gamma": [0.5],
    "scbamm.quick.width": 16,
    "scbamm.quick.lstm_units": 8,
    "scbamm.quick.epochs": 6,
    "scbamm.quick.batch_size": 12,
    "scbamm.quick.learning_rate": 0.01,
    "best.groups": ["egemaps"],
    "best.copies": 1,
}
SYSTEMS = ["baseline", "fusion", "scbamm", "best"]


def raw_params(changes):
    raw = YAML(typ="safe").load(ROOT / "params.yaml")
    for name, value in changes.items():
        *sections, last = name.split(".")
        section = raw
        for step in sections:
            section = section[step]
        section[last] = str(value) if isinstance(value, Path) else value
    return raw


def only(*systems):
    """The changes that run just these systems."""
    return {f"systems.{name}": name in systems for name in SYSTEMS} | {"export.system": systems[0]}


def upgraded(folder, distribution):
    """While this is entered, new processes find a later version of the library installed."""
    (record := folder / f"{distribution.replace('-', '_')}-99.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {distribution}\nVersion: 99.0\n")
    return mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join([str(folder), str(ROOT)]))


class Project:
    def __init__(self, folder, changes=None):
        self.folder, self.data = folder, folder / "data"
        self.params = parse_params(raw_params(TINY | (changes or {})))
        folder.mkdir(parents=True, exist_ok=True)

    def run(self, skip=("report",)):
        for slow in ("sklearn.svm", "torch._dynamo"):  # Else each stage's workers import them anew.
            importlib.import_module(slow)
        stages = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
        items = {"extract": self.params.features.groups, "fetch_more": self.params.corpus.more}
        for name in [name for name in stages if name not in ("installed", *skip)]:
            for item in items.get(name, [""]):
                with (
                    chdir(self.folder),
                    mock.patch.object(sys, "argv", [name, item]),
                    mock.patch.dict(os.environ, DVC_STAGE=f"{name}@{item}"),
                ):
                    importlib.import_module(f"stages.{name}").main(self.params)
        return self

    def predictions(self, system):
        return pd.read_parquet(self.data / "predictions" / f"{system}.parquet").set_index("id")

    def summary(self):
        return json.loads((self.folder / "metrics" / "summary.json").read_text())


def tiny_whisper(folder, seed=0):
    """A Whisper with random weights, saved by transformers as a published one is."""
    import torch
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    torch.manual_seed(seed)
    config = WhisperConfig(
        d_model=32,
        encoder_layers=3,
        encoder_attention_heads=2,
        encoder_ffn_dim=64,
        decoder_layers=1,
        decoder_attention_heads=2,
        decoder_ffn_dim=8,
        init_std=0.1,
    )
    model = WhisperForConditionalGeneration(config)
    for parameter in model.model.encoder.parameters():
        if parameter.ndim == 1:  # Fresh biases are zero, which would hide one left out.
            parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return folder
