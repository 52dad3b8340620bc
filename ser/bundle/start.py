"""What `best` takes from another bundle: its heads' weights, in the columns of our own groups."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ser.bundle.locate import bundle_folder
from ser.bundle.provenance import Provenance
from ser.bundle.storage import Bundle, BundledGroup, read_bundle
from ser.core import layout
from ser.core.class_names import guesses, matched
from ser.core.state import State
from ser.core.tables import read_ids, read_table, stream_sequences, write_sequences
from ser.errors import SerError, listed
from ser.features.base import FeatureGroup
from ser.features.registry import make_group, name_of
from ser.metadata.manifest import classes_of


def write_start(data: Path, name: str, groups: list[FeatureGroup]) -> None:
    """A row for each group and class. It stops if the start has heard what is to be scored."""
    bundle, state = read_bundle(bundle_folder(name))
    if bundle.system != "best":
        raise SerError(f"best.start_from is a model of {bundle.system}. Name one of best.")
    if bundle.provenance is None:
        raise SerError(
            f"best.start_from is {name}, which does not record its training clips, so nothing "
            "shows that it never heard yours. Export it again with this version of ser."
        )
    weights = [row for each in bundle.features for row in _weights(bundle, state, each, groups)]
    manifest, corpus = read_table(data / layout.MANIFEST)
    _refuse_heard(bundle.provenance, name, corpus["corpora"], data / layout.AUDIO)

    labels = classes_of(manifest)
    matches = matched(labels, bundle.classes)
    notes = [
        f"It started from a model of {', '.join(bundle.provenance.corpora)}.",
        *guesses(matches),
    ]
    if not (labels and bundle.classes):
        lacking = "it has" if labels else "your corpus has"
        weights, notes = [], [f"The start is not used: it helps with classes, and {lacking} none."]
    elif len(set(matches.values())) < 2:
        weights, notes = [], []
        notes.append(
            f"The start is not used, as under two of its classes are yours. It has "
            f"{', '.join(sorted(bundle.classes))}; corpus.classes can rename yours."
        )
    elif others := [label for label in labels if label not in matches]:
        notes.append(f"The start lacks {', '.join(others)}, learnt from your clips alone.")
    sys.stderr.writelines(f"Note: {note}\n" for note in notes)
    record = {"provenance": bundle.provenance.as_record(), "notes": notes}
    write_sequences(data / layout.START, weights, record)


def _refuse_heard(provenance: Provenance, name: str, corpora: list[str], audio: Path) -> None:
    fix = "Scores would flatter the model. Set best.start_from to none, or name another bundle."
    if shared := provenance.shared_corpora(corpora):
        raise SerError(
            f"best.start_from is {name}, which was trained on {', '.join(shared)}. {fix}"
        )
    ids = read_ids(audio)
    known = provenance.trained_on(signal for _, signal in stream_sequences(audio))
    if heard := sorted(clip for clip, is_known in zip(ids, known, strict=True) if is_known):
        raise SerError(
            f"best.start_from is {name}, which was trained on {len(heard):,} of these clips. {fix}"
            + listed(heard, 10)
        )


def _weights(
    bundle: Bundle, state: State, theirs: BundledGroup, groups: list[FeatureGroup]
) -> Iterator[tuple[str, np.ndarray]]:
    """One head's, in the first of our groups that has all its columns, from the same weights."""
    for group in groups:
        if group.record().get("weights") not in (theirs.made_with.get("weights"), theirs.weights()):
            continue
        # Ours are the same weights, and theirs may lie inside the bundle.
        ours = {key: value for key, value in vars(group).items() if key == group.weights_field}
        like = make_group(theirs.group, theirs.options | ours)
        columns = np.isin(group.columns(), like.columns())
        if type(like.whole()) is type(group.whole()) and columns.sum() == len(like.columns()):
            weights = np.zeros((len(columns), len(bundle.classes)), np.float32)
            weights[columns] = state[f"best.head.{theirs.group}.weight"]
            return zip(
                (f"{name_of(group)}/{name}" for name in bundle.classes), weights.T, strict=True
            )
    options = ", ".join(f"{key} {value}" for key, value in theirs.options.items())
    raise SerError(
        f"best.start_from reads the group {theirs.group}{f' ({options})' if options else ''}. Add "
        "it to best.groups, with the same weights, or set best.start_from to none."
    )
