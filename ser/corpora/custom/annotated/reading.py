"""All of a corpus's annotation files, read into its clips."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ser.corpora.base import Clip, Scan
from ser.corpora.custom.annotated import choosing
from ser.corpora.custom.annotated.choosing import described, named_lanes, tier_names
from ser.corpora.custom.annotated.cutting import Chosen, clips_of, without_codes
from ser.corpora.custom.annotated.lanes import Lane, lanes_of
from ser.corpora.custom.class_folders import SPEAKER_FOLDER
from ser.corpora.custom.recordings import Recordings
from ser.corpora.settings import Source
from ser.errors import SerError
from ser.metadata.annotations import audacity, read_tiers
from ser.metadata.annotations.names import JOURNAL, LABELS, MARKS
from ser.metadata.labels import are_ratings
from ser.metadata.text import some

USUAL_NAMES = {"speaker": ("speaker", "speakers", "spk"), "session": ("session",)}


class Reading:
    """`files` are each recording's annotation files."""

    def __init__(
        self, files: Mapping[str, list[Path]], source: Source, recordings: Recordings
    ) -> None:
        self.files, self.source, self.name_of = files, source, recordings.name_of
        self.faults: dict[Path, str] = {}
        tiers = []
        for recording, own in files.items():
            for file in own:
                try:
                    tiers += [(file, tier) for tier in read_tiers(file, recording)]
                except SerError as error:
                    self.faults[file] = str(error).replace(str(file), self.name_of(file))
        names = [*choosing.LABEL_NAMES, *source.ratings, *source.attributes]
        self.lanes = lanes_of(tiers, {*names, *filter(str.isalnum, [source.tier or ""])})
        # Audacity's files have ser's tier only if there are marks, but they lie with its journal.
        texts = {file for file, _ in tiers if file.suffix.lower() == ".txt"}
        folders = {folder for file in texts for folder in file.parents} - {*recordings.root.parents}
        has_journal = any((folder / JOURNAL).exists() for folder in folders)
        self.is_by_ser = has_journal or any(tier.name == MARKS for _, tier in tiers)

    def scan_into(self, found: Scan) -> None:
        """Cut `found`'s whole recordings into their intervals."""
        chosen = self._choose(has_labels=any(clip.label for clip in found.clips))
        by_file: dict[Path, dict[str, list[Lane]]] = defaultdict(lambda: defaultdict(list))
        for role, lanes in chosen.items():
            is_rating = role in self.source.ratings
            for lane in without_codes(role, lanes, found.notes) if is_rating else lanes:
                by_file[lane.file][role].append(lane)
        found.problems += self.faults.values()
        wholes, found.clips = _with_speaker_folders(found, chosen), []
        bare, empty = [], []
        for whole in wholes:
            files = self.files.get(whole.path, [])
            if not files:
                bare.append(whole.path)
            elif not (self._cut(whole, by_file, found) or self.faults.keys() & set(files)):
                empty.append(whole.path)
        found.note_files(bare, "left out, with no annotation file")
        found.note_files(empty, "left out, with no labelled interval")
        self._explain(found, chosen)

    def _choose(self, has_labels: bool) -> Chosen:
        source, lanes = self.source, self.lanes
        chosen = {}
        for role in (*source.ratings, *source.attributes, *USUAL_NAMES):
            given = source.columns.get(role) or USUAL_NAMES.get(role, [role])
            names = [given] if isinstance(given, str) else given
            chosen[role] = [lane for name in names for lane in named_lanes(lanes, name)]
            if role in source.ratings and not chosen[role]:
                raise SerError(
                    f"corpus.ratings names {role}, and no annotation file has such a tier. If it "
                    f"has another name, give that as corpus.columns.{role}.{described(lanes)}"
                )
        taken = {id(lane.tier) for own in chosen.values() for lane in own}
        free = [lane for lane in lanes if id(lane.tier) not in taken]
        if source.tier:
            chosen["label"] = self._tier(source.tier)
        elif not source.ratings or not (has_labels or source.ratings_only):
            if self.is_by_ser:  # Its plain texts in Audacity's format are known to be classes.
                plain = set(named_lanes(free, audacity.TIER))
                free = [replace(lane, role=LABELS) if lane in plain else lane for lane in free]
            chosen["label"] = choosing.label_lanes(free, required=not source.ratings)
        return {role: own for role, own in chosen.items() if own}

    def _tier(self, name: str) -> list[Lane]:
        lanes = named_lanes(self.lanes, name)
        if not lanes and all(lane.file.suffix.lower() == ".txt" for lane in self.lanes):
            lanes = named_lanes(self.lanes, audacity.TIER)  # It has no name of its own.
        if not lanes:
            raise SerError(
                f"corpus.tier is {name}, and no annotation file has such a tier with any text. "
                f"They have:{described(self.lanes)}"
            )
        if not any(lane.tier.intervals for lane in lanes):
            raise SerError(f"The tier {name} holds points, and a clip needs a start and an end.")
        if are_ratings(choosing.class_counts(lanes).elements()):
            raise SerError(
                f"The tier {name} holds ratings, and corpus.tier is for classes."
                f"{choosing.how_to_rate(lanes)}{described(lanes)}"
            )
        return lanes

    def _cut(self, whole: Clip, by_file: Mapping[Path, Chosen], found: Scan) -> bool:
        """Whether the recording's files label any of it. Copies in several formats count once."""
        cuts = {}
        for file in self.files[whole.path]:
            results = list(clips_of(whole, by_file.get(file, {}), self.source))
            problems = (each for each in results if isinstance(each, SerError))
            found.problems += [f"{self.name_of(file)}: {problem}" for problem in problems]
            if clips := [each for each in results if isinstance(each, Clip)]:
                cuts[file] = clips
        if len({frozenset(map(_gist, clips)) for clips in cuts.values()}) > 1:
            names = " and ".join(map(self.name_of, cuts))
            found.problems.append(f"{names} label {whole.path} differently. Keep one of them.")
        elif cuts:
            found.clips += next(iter(cuts.values()))
        return bool(cuts)

    def _explain(self, found: Scan, chosen: Chosen) -> None:
        used = [lane for own in chosen.values() for lane in own]
        files, tiers = {lane.file: None for lane in used}, {id(lane.tier) for lane in used}
        ignored = [lane for lane in self.lanes if id(lane.tier) not in tiers]
        ignored = [lane for lane in ignored if not choosing.is_about_the_model(lane)]
        roles = sorted(chosen, key=lambda role: role != "label")
        found.account.append(
            f"{len(files):,} annotation file(s), such as {self.name_of(next(iter(files)))}: "
            + "; ".join(f"{role} = tier {tier_names(chosen[role])}" for role in roles)
            + f". Ignored tiers: {tier_names(ignored) or 'none'}.{choosing.how_to_rate(ignored)}"
        )
        if speakers := sorted({lane.party.speaker for lane in used} - {""}):
            found.account.append(
                f"The tiers name the speakers {some(speakers)}. A name is taken for the same "
                "person in every file."
            )
        labels = chosen.get("label", [])
        texts = (each.text for lane in labels for each in lane.tier.intervals)
        if gaps := sorted(filter(choosing.is_gap, set(texts))):
            found.account.append(f"Intervals marked {some(gaps)} are gaps, and no class.")
        if points := sum(len(lane.tier.points) for lane in labels):
            found.notes.append(f"{points:,} point label(s) left out, as they have no length.")
        if labels and not self.source.tier and choosing.is_guess(labels):
            found.notes.append(
                f"The tier {tier_names(labels)} is taken for the labels, only because it looks "
                "like classes. If it is not them, set corpus.tier."
            )
        if labels and choosing.is_transcript(labels):
            found.notes.append(f"The tier {tier_names(labels)} looks like a transcript.")
        if estimated := [lane for lane in used if lane.tier.is_estimated]:
            found.notes.append(
                f"Some boundaries in {tier_names(estimated)} have no time. They are spread evenly, "
                "as ELAN shows them."
            )


def _gist(clip: Clip) -> tuple[object, ...]:
    """ELAN keeps only milliseconds, and only ELAN has participants."""
    times = (round(time or 0, 2) for time in (clip.start, clip.end))
    return (*times, clip.label.lower(), clip.channel, clip.ratings)


def _with_speaker_folders(found: Scan, chosen: Chosen) -> list[Clip]:
    """Where nothing else gives speakers, folders such as `speaker03` do."""
    named = (lane.party.speaker for lanes in chosen.values() for lane in lanes)
    if "speaker" in chosen or any(named) or any(clip.speaker for clip in found.clips):
        return found.clips
    folders = [clip.path.split("/")[:-1] for clip in found.clips]
    speakers = [next(filter(SPEAKER_FOLDER.fullmatch, own[::-1]), "") for own in folders]
    if all(speakers):
        found.account.append(f"The speakers are the folders: {some(sorted(set(speakers)))}.")
        return [replace(c, speaker=name) for c, name in zip(found.clips, speakers, strict=True)]
    if len(set(map(tuple, folders))) > 1:
        found.account.append("If the folders are the speakers, give the pattern {speaker}/*.")
    return found.clips
