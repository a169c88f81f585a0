"""Changing rows behind the database's guards, as only a superuser or a failing disk could."""


def tamper(database, *statements):
    with database.transaction() as tx:
        tx.execute("set local session_replication_role = replica")
        for statement in statements:
            assert tx.execute(statement) != 0, f"nothing was changed by: {statement}"
        tx.commit()
