"""Models on huggingface.co, named as `owner/name` or `owner/name@revision`."""

import re
import sys
from functools import cache, partial
from pathlib import Path

import huggingface_hub as client  # Its parts load on first use, which a cached commit spares.
from huggingface_hub import constants

from ser.errors import SerError
from ser.features.digests import weights_digest
from ser.features.weight_files import CONFIG, PICKLES, SAFETENSORS, in_folder, weight_files

PINNED = {
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-medium": "abdf7c39ab9d0397620ccaea8974cc764cd0953e",
    "openai/whisper-large-v3-turbo": "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    "facebook/w2v-bert-2.0": "da985ba0987f70aaeb84a80f2851cfac8c697a7b",
}
"""What these names mean when they are given without a revision."""
FORMS = (*SAFETENSORS, *PICKLES)


@cache
def snapshot(model: str, parameter: str) -> Path:
    """The model's folder in Hugging Face's cache, which is named after its commit.

    The hub is asked only for what the cache lacks.
    """
    name, _, named = model.partition("@")
    revision = named or PINNED.get(name, "main")
    if cached := _cached(name, revision, SAFETENSORS):
        return cached
    try:
        return _download(name, revision)
    except SerError:
        raise
    # The client passes on the errors of its HTTP and storage libraries, which share no base.
    except Exception as error:
        if cached := _cached(name, revision, FORMS):
            return cached
        if not named and (cached := _cached(name, "main", FORMS)):
            print(
                f"Using the cached {name}@{cached.name}, as {revision} could not be downloaded.",
                file=sys.stderr,
            )
            return cached
        # Without the scheme, and without a mirror's password.
        host = constants.ENDPOINT.rpartition("//")[2].rpartition("@")[2]
        raise SerError(
            f"{parameter}: {model} is no folder, and could not be downloaded from "
            f"{host}. {_advice(error, revision)}"
        ) from error


def further_file(model: str, file: str, parameter: str) -> Path | None:
    """A file beside those of `snapshot`, or None if the model has none of that name."""
    commit = snapshot(model, parameter).name
    try:
        return _download_file(model.partition("@")[0], commit, file)
    except Exception as error:
        raise SerError(
            f"{parameter}: {model}'s {file} could not be downloaded. {_advice(error, commit)}"
        ) from error


def cached_commits(name: str) -> list[str]:
    """The commits of a model that need no download."""
    commits = sorted(folder.name for folder in _snapshots(name).glob("*"))
    return [commit for commit in commits if _cached(name, commit, FORMS)]


def _snapshots(name: str) -> Path:
    return Path(constants.HF_HUB_CACHE, "--".join(["models", *name.split("/")]), "snapshots")


def _cached(name: str, revision: str, forms: tuple[str, ...]) -> Path | None:
    if re.fullmatch("[0-9a-f]{40}", revision):
        lookup = in_folder(folder := _snapshots(name) / revision)
        return folder if lookup(CONFIG) and weight_files(lookup, forms) else None
    try:
        config = client.try_to_load_from_cache(name, CONFIG, revision=revision)
    except ValueError:  # It is no name, which the download will say.
        return None
    if isinstance(config, str) and weight_files(in_folder(Path(config).parent), forms):
        return Path(config).parent
    return None


def _download(name: str, revision: str) -> Path:
    # Another program may have cached a pickle where the commit also has safetensors.
    folder = _cached(name, revision, PICKLES)
    folder = folder or Path(client.hf_hub_download(name, CONFIG, revision=revision)).parent
    # By commit, since a branch may move between two files.
    weight_files(partial(_download_file, name, folder.name), FORMS)
    return folder


def _download_file(name: str, commit: str, file: str) -> Path | None:
    from huggingface_hub import errors

    if client.try_to_load_from_cache(name, file, revision=commit) is client._CACHED_NO_EXIST:
        return None
    try:
        path = Path(client.hf_hub_download(name, file, revision=commit))
    except errors.RemoteEntryNotFoundError:
        return None
    # The client checks only the length. It links to a large file by the hub's SHA-256 of it.
    promised = path.readlink().name if path.is_symlink() else ""
    if re.fullmatch("[0-9a-f]{64}", promised) and weights_digest(path) != promised:
        (path.parent / path.readlink()).unlink()
        path.unlink()
        raise OSError(f"{file} arrived damaged")
    return path


def _advice(error: Exception, revision: str) -> str:
    from huggingface_hub import errors

    folder = "or give a folder that holds the model."
    if isinstance(error, errors.GatedRepoError):
        return "It is gated: accept its terms on its page, and log in with `hf auth login`."
    if isinstance(error, errors.RevisionNotFoundError):
        return f"It has no revision {revision}. Name a commit, tag or branch after an @."
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return f"Correct the name, log in with `hf auth login` if it is private, {folder}"
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"It has no {CONFIG} at {revision}. Correct the name, {folder}"
    if constants.HF_HUB_OFFLINE:
        return f"HF_HUB_OFFLINE is set, and the cache lacks it. Unset that for one run, {folder}"
    # The client's "not in the cache" hides the answer that it got.
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else None
    reason = str(cause or error).strip().partition("\n")[0] or type(cause or error).__name__
    return f"The cause: {reason.rstrip('.')}. Check the connection and run again, {folder}"
