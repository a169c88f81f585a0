from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction

from sqlalchemy import func, select

from settlement.adapters.postgres.accounting.charges import FROM_ENTRIES, FROM_TOTALS, RULES
from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.records import fields_of, record_of, values_of
from settlement.adapters.postgres.settling.contracts import load_terms
from settlement.adapters.postgres.settling.fee_lines import lines_in
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import invoices
from settlement.application.accounting.ports import Invoiced, Payer
from settlement.domain.accounting.invoices import Charged, Figures, Invoice, InvoiceVat
from settlement.domain.accounting.statements import StatementParty
from settlement.domain.money import Rounding
from settlement.domain.tax_details import shown_number

_DETAILS = tuple(name for name in fields_of(Invoice) if name != "figures")
_AS_ISSUED = func.length(invoices.c.number), invoices.c.number
_COLUMNS = (*_DETAILS, *fields_of(Figures))


class PostgresInvoices(PostgresStore):
    def lock(self) -> None:
        self.tx.execute("lock table invoices in exclusive mode")

    def charges(self, month: date, from_totals: bool = False) -> dict[Payer, list[Charged]]:
        rows = self.tx.rows(FROM_TOTALS if from_totals else FROM_ENTRIES, month=month, **RULES)
        terms = load_terms(self.tx, {row.terms_id for row in rows if row.terms_id is not None})
        charges: dict[Payer, list[Charged]] = defaultdict(list)
        for row in rows:
            treatment, agreed = None, terms.get(row.terms_id)
            if row.vat_rate:  # an adjustment's, a rebate's or a monthly fee's
                treatment = InvoiceVat(Fraction(row.vat_rate), Rounding(row.vat_rounding or Rounding.DOWN))
            elif agreed and agreed.vat_of(row.name) != "none":
                treatment = InvoiceVat(agreed.vat_rate, agreed.vat_rounding)
            charges[row.seller_id, row.currency].append(
                Charged(treatment, int(row.fee), int(row.vat), row.name)
            )
        return dict(charges)

    def invoiced(self, month: date) -> dict[Payer, Invoiced]:
        found: dict[Payer, Invoiced] = {}
        for row in self.tx.rows(select(invoices).filter_by(month=month).order_by(*_AS_ISSUED)):
            payer = row.seller_id, row.currency
            figures = record_of(Figures, row._mapping, further=lines_in(row.further))
            original, documents, so_far, _ = found.get(payer, (row.amends or row.number, 0, Figures(), None))
            number = self.tx.cipher.decrypt_tax_number(row.business_number)
            party = StatementParty(row.seller_id, row.seller_name, number)
            found[payer] = Invoiced(original, documents + 1, so_far.plus(figures), party)
        return found

    def add(self, invoices: Sequence[Invoice]) -> None:
        rows = [{name: getattr(i, name) for name in _DETAILS} | values_of(i.figures) for i in invoices]
        for row in rows:
            row["further"] = list(map(tuple, row["further"])) or None
            row["business_number"] = self.tx.cipher.encrypt_tax_number(row["business_number"])
        columns = ", ".join(_COLUMNS)
        self.tx.execute(
            f"insert into invoices (batch_id, {columns}) select %(batch_id)s, {columns}"
            " from json_populate_recordset(null::invoices, %(rows)s)",
            batch_id=self.batch.id,
            rows=as_json(rows),
        )

    def issued(
        self, month: date | None, seller_id: str | None, after: str = "", limit: int | None = None
    ) -> Iterator[Invoice]:
        sql = """
            select * from invoices
            where (%(month)s::date is null or month = %(month)s) and number > %(after)s
                and (%(seller)s::text is null or seller_id = %(seller)s)
            order by number limit %(limit)s
        """
        for row in self.tx.stream_rows(
            _COLUMNS, sql, month=month, seller=seller_id, after=after, limit=limit
        ):
            row["business_number"] = shown_number(self.tx.cipher.decrypt_tax_number(row["business_number"]))
            issued_at = row["issued_at"].astimezone(self.clock.zone)
            figures = record_of(Figures, row, further=lines_in(row["further"]))
            yield record_of(Invoice, row, issued_at=issued_at, figures=figures)
