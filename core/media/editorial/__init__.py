"""Cut lists, timecode and shots."""
