"""Each module with a `run(bench) -> list[Result]` is a benchmark. Run them with `python -m benchmarks`."""
