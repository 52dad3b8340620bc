"""Small models of `best` on Whisper, from the real stages."""

from tests.prediction.test_rated_runs import project_of, table_of
from tests.projects import only

HUB_NAME, COMMIT = "someone/whisper", "c" * 40


def trained(folder, clips, changes, classes=True):
    folder.mkdir()
    table = table_of(clips) if classes else table_of(clips).drop(columns="label")
    settings = {"features.groups": ["whisper"], "features.whisper.precision": "float32"}
    return project_of(folder, clips, table, only("best") | settings | changes).run().data / "model"
