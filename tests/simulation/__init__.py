"""A deterministic simulation of the real use cases, from order to payout. See docs/guarantees.md."""
