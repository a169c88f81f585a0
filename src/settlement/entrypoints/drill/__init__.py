"""A crash test of real processes on a scratch database. It starts in `run`."""
