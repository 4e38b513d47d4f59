"""From any input to timed words and subtitles."""
