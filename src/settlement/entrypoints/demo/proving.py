"""The chapters in which the books are checked."""

from settlement.application.safety_net import Run
from settlement.application.transactions import transact
from settlement.domain.sales import Sale
from settlement.entrypoints.demo.examples import SELLERS
from settlement.entrypoints.demo.stage import ACTOR, CURRENCY, Stage
from settlement.entrypoints.operations import verify_books

MAX_FINDINGS_SHOWN = 10


def lose_an_event(stage: Stage) -> None:
    app = stage.app
    stage.say("We record one more sale, and drop the event that asks to settle it.\n")
    sale = Sale(
        order_id="lost-1",
        seller_id=SELLERS[0],
        amount=20_000,
        currency=CURRENCY,
        completed_at=app.clock().start_of(stage.first_day),
    )
    transact(app.begin, lambda uow: uow.sales.add_new([sale], ACTOR))
    stage.facts.append(sale)
    run = app.safety_net().catch_up(ACTOR)
    stage.say(_summary(run))
    with app.snapshot() as uow:
        findings = uow.reconciliations.findings_of(run.id, MAX_FINDINGS_SHOWN)
    rows = [
        {"finding": f.kind, "subject": f.subject, "repaired": "yes" if f.repaired else "no"} for f in findings
    ]
    stage.show(["finding", "subject", "repaired"], rows)
    stage.say("\n" + _summary(app.safety_net().catch_up(ACTOR)))


def verify(stage: Stage) -> None:
    while stage.app.seal_batches():
        pass
    verdicts = verify_books(stage.app, ACTOR)
    if broken := [verdict for verdict in verdicts if verdict.violations]:
        raise RuntimeError(f"the demo's books are wrong: {broken}")
    stage.say(
        f"All {len(verdicts)} invariants of `settlement verify` hold: every entry balances, every amount "
        "recomputes from its contract, and the hash chain is whole."
    )


def _summary(run: Run) -> str:
    return f"Reconciliation run {run.id} checked {run.tally.checked:,} records. Findings: {run.tally.findings:,}."
