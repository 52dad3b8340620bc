"""`ser pack`: a copy of a bundle that holds the weights it uses, and so needs no download."""

import hashlib
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from ser.bundle.storage import CARD, Bundle, BundledGroup, packed_files, read_bundle, write_bundle
from ser.core.files import atomic, file_digest
from ser.deployment.notices import LICENCES, ONNX, licences, packed_card
from ser.errors import SerError
from ser.features.base import FeatureGroup
from ser.features.registry import make_group
from ser.prediction.model import Model
from ser.prediction.verification import restore_group


def pack(source: Path, out: Path, onnx: bool = False) -> None:
    """`out` appears only once the copy has been loaded and checked."""
    bundle, state = read_bundle(source)
    out = out.resolve()
    _check_free(out)
    groups = {each.group: restore_group(each, source) for each in bundle.features}
    added = {}
    if onnx:
        from ser.deployment.onnx_model import check_graph, export_graph

        added[ONNX] = export_graph(bundle, state, groups)
    card = packed_card(source, bundle, groups, onnx)
    added |= {CARD: card.encode(), LICENCES: licences(source, bundle, groups, onnx).encode()}
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in added.items()}

    with atomic(out) as packed:
        with tempfile.TemporaryDirectory(dir=packed.parent) as scratch:
            features = _with_own_weights(bundle, groups, Path(scratch))
            write_bundle(packed, replace(bundle, features=features, packed=digests), state, card)
        for name, content in added.items():
            (packed / name).write_bytes(content)
        model = _loaded(packed, source)
        if onnx:
            check_graph(packed / ONNX, model, groups[bundle.features[0].group])
        _check_free(out)
        if out.exists():
            shutil.copymode(out, packed)


def _check_free(out: Path) -> None:
    """Only an empty folder may be replaced, or one that is still as `ser pack` left it."""
    if out == Path.cwd() or out.is_mount():
        raise SerError(f"{out} cannot be replaced while it is in use. Name a new folder inside it.")
    if out.exists() and not out.is_dir():
        raise SerError(f"{out} is a file. Name a new folder with --out.")
    above = next(folder for folder in out.parents if folder.exists())
    if not (above.is_dir() and os.access(above, os.W_OK)):
        raise SerError(
            f"{out} cannot be made or replaced, as {above} is no folder that you can write to. "
            "Name a new folder inside one that is."
        )
    ours = {out / name: digest for name, digest in packed_files(out).items()}
    folders = {folder for file in ours for folder in file.parents}

    def is_foreign(path: Path) -> bool:
        return path not in folders and (path not in ours or ours[path] != file_digest(path))

    if foreign := next(filter(is_foreign, out.rglob("*")), None):
        raise SerError(
            f"{out} holds {foreign.relative_to(out)}, which `ser pack` did not write, or which has "
            "changed since. Name a new folder with --out."
        )


def _with_own_weights(
    bundle: Bundle, groups: dict[str, FeatureGroup], scratch: Path
) -> list[BundledGroup]:
    """The bundle's groups, each naming weights on disk, which `write_bundle` then carries."""
    places: dict[str, Path | None] = {}
    features = {each.group: each for each in bundle.features}
    # Groups with the same weights share one copy, which the deepest of them cuts.
    for bundled in sorted(bundle.features, key=lambda each: -each.made_with.get("depth", 0)):
        group = groups[bundled.group]
        if not (field := group.weights_field):
            continue
        if (weights := str(bundled.weights())) not in places:
            places[weights] = group.weights_to_pack(Path(tempfile.mkdtemp(dir=scratch)))
        if places[weights] is None:
            raise SerError(
                f"The group {bundled.group} downloads its weights, and does not say where they "
                f"lie. Train with features.{bundled.group}.{field} set to a copy on disk."
            )
        options = bundled.options | {field: str(places[weights])}
        digest = make_group(bundled.group, options).record().get("weights")
        features[bundled.group] = replace(
            bundled, options=options, carried=field, packed_weights=digest
        )
    return list(features.values())


def _loaded(packed: Path, source: Path) -> Model:
    """Loading it runs each group's probe, on the weights that were packed."""
    try:
        return Model(packed)
    except SerError as error:
        raise SerError(str(error).replace(str(packed), str(source))) from error
