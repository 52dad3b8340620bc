"""Reading what users write about their recordings: tables, file names, speakers."""

COLUMN_ROLES = ("file", "label", "speaker", "session", "start", "end", "duration", "ignore")
