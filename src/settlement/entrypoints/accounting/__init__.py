"""Accounting reports as files and as JSON, for the CLI, the API and the console."""
