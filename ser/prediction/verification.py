"""Whether this machine extracts the features that a bundle was trained on."""

from contextlib import suppress
from pathlib import Path

from ser.bundle.storage import BundledGroup
from ser.errors import SerError
from ser.features.base import Extractor, FeatureGroup
from ser.features.probe import changed_columns, make_probe
from ser.features.registry import make_group

# A difference in these is allowed for, so it is never the cause of a failed probe.
HARDWARE = ("device", "precision")


def named_group(bundled: BundledGroup, folder: Path) -> FeatureGroup:
    options = dict(bundled.options)
    if bundled.carried:
        options[bundled.carried] = str(folder.resolve() / options[bundled.carried])
    return make_group(bundled.group, options)


def restore_group(bundled: BundledGroup, folder: Path) -> FeatureGroup:
    """The group with the bundle's weights. Any revision that holds the same ones will do."""
    named = named_group(bundled, folder).as_trained(bundled.made_with)
    try:
        check_weights(named, bundled, folder)
    except SerError:
        for other in named.cached_revisions():
            with suppress(SerError):
                check_weights(other, bundled, folder)
                return other
        raise
    return named


def check_weights(group: FeatureGroup, bundled: BundledGroup, folder: Path) -> None:
    if group.record().get("weights") != bundled.weights():
        raise SerError(
            f"The weights of {getattr(group, group.weights_field)} are not those that {folder} "
            "was trained with. Train the model again, or restore the earlier weights."
        )


def check_probe(
    group: FeatureGroup,
    extract_whole: Extractor,
    bundled: BundledGroup,
    folder: Path,
    tolerance: float | None = None,
) -> None:
    if bundled.probe is None:
        return
    sounds, recorded = bundled.probe["sounds"], bundled.probe["values"]
    wholes = make_probe(sounds, [extract_whole(sound.copy()) for sound in sounds])["values"]
    whole_width = len(group.whole().columns())
    found = wholes[:, group.kept()] if wholes.shape[1] == whole_width else wholes
    if found.shape != recorded.shape:
        difference = f"{found.size:,} values in place of {recorded.size:,}"
    else:
        tolerance = tolerance or group.tolerance(bundled.made_with)
        changed = changed_columns(recorded, found, tolerance, network=bool(group.weights_field))
        if not len(changed):
            return
        names = group.columns()
        difference = (
            f"other values in {len(changed):,} of {len(names):,} columns, "
            f"such as {names[changed[0]]}"
        )
    raise SerError(
        f"The feature group {bundled.group} no longer computes what {folder} was trained on: "
        f"the model's probe gives {difference}. Install the versions of ser and its libraries "
        f"that made the model{_earlier_versions(group, bundled)}, or train it again."
    )


def _earlier_versions(group: FeatureGroup, bundled: BundledGroup) -> str:
    now = group.record()
    changes = [
        f"{key} {value}, not {now.get(key)}"
        for key, value in bundled.made_with.items()
        if key not in HARDWARE and isinstance(value, str | int) and now.get(key) != value
    ]
    return f" ({'; '.join(changes)})" if changes else ""
