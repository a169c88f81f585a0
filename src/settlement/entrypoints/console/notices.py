"""What several pages say when a form has been sent."""

from collections.abc import Iterable, Sequence

from settlement.application.operations.service import OperationsService
from settlement.entrypoints.console.forms import Done, Form, Note, note
from settlement.entrypoints.console.paging import FETCH

PROPOSED = note("Proposed. Nothing is booked until it is approved.")
REJECTED = note("Rejected. Nothing was booked.")
DONE_ALREADY = note("Nothing has changed: that had been done already.")


def done_before(form: Form, operations: OperationsService, location: str, subject: str, action: str) -> Done:
    """For when a colleague was quicker. `subject` and `action` are those of their audit record."""
    for record in operations.audit_trail(form.who, subject=subject, limit=FETCH):
        if record.action == action:
            said = note("Nothing has changed: {actor} had done that already.", actor=record.actor)
            return Done(location, [said], worrying=True)
    return Done(location, [DONE_ALREADY], worrying=True)


def violation_notes(form: Form, results: Iterable[tuple[str, Sequence[str]]]) -> list[Note]:
    """One for each invariant that fails or is not proved."""
    say = form.visit.words.say
    return [note("{name}: {example}", name=say(name), example=say(why[0])) for name, why in results if why]
