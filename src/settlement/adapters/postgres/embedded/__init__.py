"""A real Postgres that needs no installation, shared by every process that opens its folder."""

from settlement.adapters.postgres.embedded.server import EmbeddedPostgres

__all__ = ["EmbeddedPostgres"]
