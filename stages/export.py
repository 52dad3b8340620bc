"""Bundle one system, as fitted on all clips, and end the run with its scores."""

from ser.bundle.export import export
from ser.bundle.settings import ExportSettings
from ser.core import layout
from ser.core.files import write_text
from ser.core.params import Params
from ser.evaluation.scoring import read_systems
from ser.evaluation.tables import score_table

from . import run


def main(params: Params) -> None:
    system, model = params.get("export", ExportSettings).system, layout.DATA / layout.MODEL
    export(layout.DATA, layout.SUMMARY, system, model)
    text = score_table(read_systems(layout.DATA, params.running()))
    text += f"Report: {layout.REPORT.as_posix()}\nModel ({system}): {model.as_posix()}\n"
    write_text(layout.SCORES, text)
    print(text, end="")


if __name__ == "__main__":
    run(main)
