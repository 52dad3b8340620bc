"""The output formats: tables hold any number of recordings, and a timeline holds one."""

from ser.prediction.output.tables import write_csv, write_json, write_table
from ser.prediction.output.timelines import audacity_labels, textgrid, webvtt

WRITERS = {"table": write_table, "json": write_json, "csv": write_csv}
TIMELINES = {"textgrid": textgrid, "audacity": audacity_labels, "vtt": webvtt}
SUFFIXES = {
    "table": ".txt",
    "json": ".json",
    "csv": ".csv",
    "textgrid": ".TextGrid",
    "audacity": ".txt",
    "vtt": ".vtt",
}
