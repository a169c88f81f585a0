"""A second factor for people, and the browsers that they have signed in from."""

from settlement.adapters.postgres.migrations import run_sql

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    run_sql(TABLES)


TABLES = """
-- factor_secret is encrypted, and recovery_codes holds hashes. No code up to factor_step works again.
alter table people
    add enrolled_at timestamptz, add factor_secret text, add factor_step bigint, add recovery_codes text[],
    add check (num_nulls(enrolled_at, factor_secret, factor_step, recovery_codes) in (0, 4));

-- Both texts are encrypted: the secret that an enrolment shows, and a form that waited for the sign-in.
alter table sessions add verified boolean not null default false, add offered_secret text, add kept_form text;

create table known_browsers (
    digest bytea primary key,
    expires_at timestamptz not null
);
"""
