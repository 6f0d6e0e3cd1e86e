"""The result types (`findings`), and helpers that put them into words (`wording`)."""
