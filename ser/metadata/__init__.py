"""Reading what users write about their recordings: tables, file names, speakers."""

COLUMN_ROLES = (
    *("file", "label", "speaker", "session", "start", "end", "duration"),
    *("channel", "rater", "ignore"),
)
# As the header of the label, this means that the corpus has ratings and no classes.
NO_LABEL = "none"
# The usual scales, each with the other headers that corpora give it.
SCALES = {
    "arousal": ("activation", "emoact", "aro", "act"),
    "valence": ("emoval", "val"),
    "dominance": ("emodom", "dom"),
}
