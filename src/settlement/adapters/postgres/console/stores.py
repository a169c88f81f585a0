from settlement.adapters.postgres.console.audit_trail import PostgresAuditTrail
from settlement.adapters.postgres.console.lookups import PostgresLookups
from settlement.adapters.postgres.console.overview import PostgresOverview
from settlement.adapters.postgres.console.people import PostgresPeople
from settlement.adapters.postgres.console.search import PostgresSearch
from settlement.adapters.postgres.console.sessions import PostgresSessions, PostgresSignInAttempts
from settlement.adapters.postgres.console.submissions import PostgresSubmissions
from settlement.adapters.postgres.shared_stores import SharedStores, store


class ConsoleStores(SharedStores):
    people = store(PostgresPeople)
    sessions = store(PostgresSessions)
    sign_in_attempts = store(PostgresSignInAttempts)
    submissions = store(PostgresSubmissions)
    overview = store(PostgresOverview)
    search = store(PostgresSearch)
    lookups = store(PostgresLookups)
    audit_trail = store(PostgresAuditTrail)
