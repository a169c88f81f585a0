"""Migrations only go forward: a downgrade would destroy books."""

from alembic import op


def run_sql(script: str) -> None:
    """Run statements exactly as written, with no parameter syntax."""
    op.get_bind().exec_driver_sql(script, execution_options={"no_parameters": True})


def append_only(*tables: str) -> None:
    for table in tables:
        run_sql(
            f"create trigger append_only before update or delete or truncate on {table}"
            " for each statement execute function refuse_change()"
        )
