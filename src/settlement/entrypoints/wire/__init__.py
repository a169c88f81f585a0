"""Shapes on the wire, shared by the API, the CLI and the bus."""
