"""For an action that found nothing left to do, as when a colleague was quicker."""

from settlement.application.operations.service import OperationsService
from settlement.entrypoints.console.forms import Done, Form, note
from settlement.entrypoints.console.paging import FETCH


def done_before(form: Form, operations: OperationsService, location: str, subject: str, action: str) -> Done:
    """`subject` and `action` are those of the audit record that the first time left."""
    for record in operations.audit_trail(form.who, subject=subject, limit=FETCH):
        if record.action == action:
            said = note("Nothing has changed: {actor} had done that already.", actor=record.actor)
            return Done(location, [said], worrying=True)
    return Done(location, [note("Nothing has changed: that had been done already.")], worrying=True)
