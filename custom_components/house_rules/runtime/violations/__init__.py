"""The open violations: their wording, their silences and their storage."""
