from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from fractions import Fraction

from sqlalchemy import func, select

from settlement.adapters.postgres.accounting.real_money import IS_REAL, ITS_OWN_ROW, OF_ITS_SALE, posted_on
from settlement.adapters.postgres.database import as_json
from settlement.adapters.postgres.records import fields_of, record_of, values_of
from settlement.adapters.postgres.settling.contracts import load_terms
from settlement.adapters.postgres.settling.fee_lines import each_line, lines_in
from settlement.adapters.postgres.store import PostgresStore
from settlement.adapters.postgres.tables import invoices
from settlement.application.accounting.ports import Invoiced, Payer
from settlement.domain.accounting.invoices import VAT_RESPLIT, Charged, Figures, Invoice, InvoiceVat
from settlement.domain.accounting.statements import StatementParty
from settlement.domain.money import Rounding
from settlement.domain.settling.fee_lines import ADJUSTING_KINDS, ADJUSTMENTS, COMMISSION
from settlement.domain.tax_details import shown_number

_DETAILS = tuple(name for name in fields_of(Invoice) if name != "figures")
_AS_ISSUED = func.length(invoices.c.number), invoices.c.number
_COLUMNS = (*_DETAILS, *fields_of(Figures))

# Each fee and its VAT, under the terms or the adjustment that caused it. A correction may change
# the VAT treatment, so it also moves what stood before it from the earlier terms to its own.
_CHARGES = f"""
    select p.seller_id, p.currency, part.name, part.terms_id,
        case when a.vat <> 'none' then a.vat_rate else m.vat_rate end as vat_rate, m.vat_rounding,
        sum(part.fee) as fee, sum(part.vat) as vat
    from ledger_entries e
    cross join lateral (
        select seller_id, currency, fee_name, row_number() over () = 1 as is_first,
            -{posted_on("fee_revenue")} as fee, -{posted_on("vat_payable")} as vat
        from postings where batch_id = e.batch_id and entry_no = e.entry_no
            and account in ('fee_revenue', 'vat_payable') and seller_id <> ''
        group by 1, 2, 3
    ) p
    left join adjustments a on a.source_key = e.source_key
    left join month_end_fees m on m.source_key = e.source_key
    left join lateral (
        select terms_id, step, {ITS_OWN_ROW} as own from settlements
        where {OF_ITS_SALE} and ({ITS_OWN_ROW} or batch_id <= e.batch_id) order by own desc, step desc limit 1
    ) t on true
    cross join lateral (
        select case when p.fee_name <> '' then p.fee_name when e.kind = any(%(adjusting)s::text[])
            then '{ADJUSTMENTS}' else '{COMMISSION}' end as name, t.terms_id, p.fee, p.vat
        union all
        select line.name, side.terms_id, side.sign * line.amount, side.sign * line.tax
        from (
            select platform_fee, tax, further, first_value(terms_id) over (order by step desc) as terms_id
            from settlements where e.kind = 'correction' and t.own and p.is_first and {OF_ITS_SALE} and step < t.step
        ) before,
            lateral (
                select * from {each_line("before.further")} named
                union all
                select '{COMMISSION}', before.platform_fee - coalesce(sum(amount), 0), before.tax - coalesce(sum(tax), 0)
                from {each_line("before.further")} named
            ) line,
            lateral (values (t.terms_id, 1), (before.terms_id, -1)) side(terms_id, sign)
    ) part
    where e.period = %(month)s and e.kind <> %(resplit)s and {IS_REAL}
    group by 1, 2, 3, 4, 5, 6
"""


class PostgresInvoices(PostgresStore):
    def lock(self) -> None:
        self.tx.execute("lock table invoices in exclusive mode")

    def charges(self, month: date) -> dict[Payer, list[Charged]]:
        rows = self.tx.rows(_CHARGES, month=month, resplit=VAT_RESPLIT, adjusting=list(ADJUSTING_KINDS))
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
            payer, figures = (
                (row.seller_id, row.currency),
                record_of(Figures, row._mapping, further=lines_in(row.further)),
            )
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
        sql = f"""
            select {", ".join(_COLUMNS)} from invoices
            where (%(month)s::date is null or month = %(month)s) and number > %(after)s
                and (%(seller)s::text is null or seller_id = %(seller)s)
            order by number limit %(limit)s
        """
        for values in self.tx.stream(sql, month=month, seller=seller_id, after=after, limit=limit):
            row = dict(zip(_COLUMNS, values, strict=True))
            row["business_number"] = shown_number(self.tx.cipher.decrypt_tax_number(row["business_number"]))
            issued_at = row["issued_at"].astimezone(self.clock.zone)
            figures = record_of(Figures, row, further=lines_in(row["further"]))
            yield record_of(Invoice, row, issued_at=issued_at, figures=figures)
