"""Reading what users write about their recordings: tables, file names, speakers."""
