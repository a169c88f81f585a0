"""The baseline: the same rows in the same tables, written the way that tutorials teach.

It uses the ORM, one transaction for each event, and the product's own rules and codec, so that the
difference lies only in how the work is done. Run a part with `python -m benchmarks.textbook PART`.
"""
