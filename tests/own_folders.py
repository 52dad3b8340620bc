"""A user's folder of recordings and tables, and what ser lists in it."""

import wave
from dataclasses import dataclass
from pathlib import Path

from ser.corpora.settings import Source
from ser.ingestion.listing import list_corpus


@dataclass
class Folder:
    root: Path

    def record(self, *names, seconds=3):
        for name in names:
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            with wave.open(str(self.root / name), "wb") as file:
                file.setparams((1, 1, 16_000, 0, "NONE", ""))
                file.writeframes(name.encode()[-8:].ljust(8) * 2000 * seconds)
        return self

    def write(self, name, *lines):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return self

    def scan(self, labels=None, pattern=None, ratings=(), attributes=(), speakers=None, **columns):
        chosen = {"columns": columns} if columns else {}
        chosen |= {"ratings": ratings, "attributes": attributes, "speakers": speakers}
        source = Source(labels=labels and str(self.root / labels), pattern=pattern, **chosen)
        self.clips, record = list_corpus(self.root, source)
        self.problems, self.notes = record["problems"], record["notes"]
        self.account = "\n".join(record["account"])
        return self

    def rows(self, *columns):
        return [tuple(row) for row in self.clips[list(columns)].to_numpy()]

    def labels(self):
        return dict(self.rows("id", "label"))
