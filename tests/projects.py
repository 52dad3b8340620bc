"""The real stages with tiny settings, run in this process to spare each one's start-up."""

import importlib
import json
import os
import shutil
import signal
import sys
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pandas as pd
from ruamel.yaml import YAML

from ser.core.code import ROOT
from ser.core.params import Params
from ser.project.parameters import check_params, default_params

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
    "scbamm.quick.step_ms": 40,
    "scbamm.quick.epochs": 6,
    "scbamm.quick.batch_size": 12,
    "scbamm.quick.learning_rate": 0.03,
    "best.groups": ["egemaps"],
    "best.copies": 1,
}
STAGES = YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"]
STAGES = {name: stage.get("do", stage) for name, stage in STAGES.items()}
SYSTEMS = ["baseline", "fusion", "scbamm", "best"]
QUICK_DVC = ROOT / "tests" / "quick_dvc"


def raw_params(changes):
    """The shipped defaults with these changes. An experiment may have changed the checkout's."""
    raw = json.loads(json.dumps(default_params()))
    for name, value in changes.items():
        *sections, last = name.split(".")
        section = raw
        for step in sections:
            section = section[step]
        section[last] = str(value) if isinstance(value, Path) else value
    return raw


def tiny_settings(changes=None):
    """The tiny settings, with a field for each section."""
    return check_params(Params(raw_params(TINY | (changes or {}))))


def only(*systems):
    """The changes that run just these systems."""
    return {f"systems.{name}": name in systems for name in SYSTEMS} | {"export.system": systems[0]}


def heed_ctrl_c():
    """A `preexec_fn`. A shell's background jobs ignore Ctrl-C, and so do their children."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def upgraded(folder, distribution):
    """While this is entered, new processes find a later version of the library installed."""
    (record := folder / f"{distribution.replace('-', '_')}-99.0.dist-info").mkdir(parents=True)
    (record / "METADATA").write_text(f"Name: {distribution}\nVersion: 99.0\n")
    return mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join([str(folder), str(ROOT)]))


class Declared(Params):
    """A parameter that a stage reads but dvc.yaml does not list would give stale results."""

    def __init__(self, values, declared):
        super().__init__(values)
        self.declared, self.read = declared, set()

    def raw(self, name):
        above = {own for own in self.declared if f"{name}.".startswith(f"{own}.")}
        assert above, f"{name} is not among the stage's params, {self.declared}"
        self.read |= above
        return super().raw(name)


class Project:
    def __init__(self, folder, changes=None):
        self.folder, self.data = folder, folder / "data"
        self.values, self.settings = raw_params(TINY | (changes or {})), tiny_settings(changes)
        self.unread = {}
        folder.mkdir(parents=True, exist_ok=True)

    def run(self, skip=("report",)):
        return self.run_stages(*(name for name in STAGES if name not in ("installed", *skip)))

    def run_stages(self, *names):
        importlib.import_module("sklearn.svm")  # Else each stage's workers import it anew.
        shutil.copy(ROOT / "dvc.yaml", self.folder)
        items = {"extract": self.settings.features.groups, "fetch_more": self.settings.corpus.more}
        for name in names:
            for item in items.get(name, [""]):
                _, _, module, *arguments = STAGES[name]["cmd"].replace("${item}", item).split()
                declared = [own.replace("${item}", item) for own in STAGES[name]["params"]]
                params = Declared(self.values, declared)
                with (
                    chdir(self.folder),
                    mock.patch.object(sys, "argv", [name, *arguments]),
                    mock.patch.dict(os.environ, DVC_STAGE=f"../dvc.yaml:{name}@{item}"),
                ):
                    importlib.import_module(module.replace("${stages}", "stages")).main(params)
                self.unread[name] = set(declared) - params.read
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
