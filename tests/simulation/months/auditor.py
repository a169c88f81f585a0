"""Judges the product by the model's books alone. It imports nothing from the product."""

from collections import Counter
from datetime import date, datetime, time, timedelta

SELLERS_SHARE = 89  # percent: a fee of 10%, and VAT on it
SMALLEST_GROSS = 89_000
DAYS_TO_SHOW = 5  # a transfer that is this old should be on a statement


class Wrong(AssertionError):
    pass


def expect(condition, problem):
    if not condition:
        raise Wrong(problem)


class Auditor:
    def __init__(self, market, bank, gateway):
        self.market, self.bank, self.gateway = market, bank, gateway
        self._sellers = {seller.account_number: seller for seller in market.sellers}
        # What the product has been given: lines on statements with balances, and the days of reports.
        self.bank_lines, self.gateway_days = set(), set()
        self.balance_shown_at = None

    def saw_statement(self, lines, opened_at):
        self.bank_lines.update(lines)
        self.balance_shown_at = max(
            self.balance_shown_at or opened_at, opened_at, *(line.at for line in lines)
        )

    def earned(self):
        """By what the gateway has kept of each order, whatever the shop has said."""
        orders = {report.order_id: report.seller_id for report in self.market.reports}
        earned = Counter()
        for order_id, seller_id in orders.items():
            earned[seller_id] += self.gateway.kept_of(order_id) * SELLERS_SHARE // 100
        return earned

    def received(self, at):
        """With the tax that was withheld for the seller."""
        received = Counter()
        for transfer in self.bank.transfers:
            if not self.bank.has_failed(transfer, at):
                received[self.seller_of(transfer)] += self.gross_of(transfer)
        return received

    def seller_of(self, transfer):
        return self._sellers[transfer.account_number].seller_id

    def gross_of(self, transfer):
        if not self._sellers[transfer.account_number].withholding:
            return transfer.amount
        above = -(-transfer.amount * 1000 // 967 // SMALLEST_GROSS) * SMALLEST_GROSS
        for gross in above - SMALLEST_GROSS, above:
            income_tax = gross * 3 // 1000 * 10
            if gross - income_tax - income_tax // 100 * 10 == transfer.amount:
                return gross
        raise Wrong(f"{transfer.reference} of {transfer.amount:,} is no earnings less withholding")

    def surplus(self, at):
        owed = (self.earned() - self.received(at)).total()
        return self.bank.balance(at) + self.gateway.balance() - owed

    def check_transfers(self, transfers, at, excess):
        """`excess` is what mistakes that still stand have told the product to pay."""
        earned, received = self.earned() + excess, self.received(at)
        references = Counter(transfer.reference for transfer in self.bank.transfers)
        for transfer in transfers:
            seller = self.seller_of(transfer)
            expect(references[transfer.reference] == 1, f"paid twice: {transfer.reference} was used before")
            expect(
                received[seller] <= earned[seller],
                f"paid twice: with {transfer.reference}, {seller} has {received[seller]:,} of {earned[seller]:,}",
            )

    def check_cover(self, cover, at, open_discrepancies, misstated):
        """Green must be true, but for what has happened since the latest statement and report."""
        expect(self.balance_shown_at, "green without evidence: cover holds with no statement")
        unseen = misstated
        for line in self.bank.lines(at):
            if line.at > self.balance_shown_at:
                unseen += max(-line.amount, 0) * (line.kind == "other")
                unseen += sum(self.gross_of(each) - each.amount for each in line.transfers if line.amount > 0)
        refused = (each for each in self.bank.transfers if each.fate == "refused")
        unseen += sum(self.gross_of(each) - each.amount for each in refused)  # the tax, if one is marked paid
        for movement in self.gateway.movements:
            if movement.kind == "refund" and movement.at.date() not in self.gateway_days:
                unseen -= movement.net
        truth = self.surplus(at) + unseen
        # Its figure may be off by what it has put before a person, but never its verdict.
        expect(
            truth >= (0 if open_discrepancies else cover["surplus"]),
            f"wrongly green: cover has a surplus of {cover['surplus']:,}, and it is at most {truth:,}",
        )

    def check_month(self, checks, payouts, last_day, zone):
        """`checks` are the close's, and `payouts` all that the product has."""
        green = {check["name"] for check in checks if check["verdict"] == "holds"}
        unshown = set(self.bank.lines(datetime.combine(last_day, time.max, zone))) - self.bank_lines
        charged = {
            movement.at.date() for movement in self.gateway.between(date.min, last_day) if movement.order_id
        }
        if "bank_evidence" in green:
            expect(not unshown, f"green without evidence: no statement has {unshown}")
        if "gateway_evidence" in green:
            lacking = charged - self.gateway_days
            expect(not lacking, f"green without evidence: no report of {lacking}")
        if {"bank_evidence", "no_discrepancies"} <= green:
            self.check_payouts(payouts, datetime.combine(last_day - timedelta(DAYS_TO_SHOW), time.max, zone))

    def check_payouts(self, payouts, made_by):
        """By seller and amount, since a payout that was recorded from a statement may have a new reference."""
        paid = {
            each["payout_id"]: (each["seller_id"], each["amount"])
            for each in payouts
            if each["status"] == "paid"
        }
        books, bank, too_recent = Counter(paid.values()), Counter(), Counter()
        for transfer in self.bank.transfers:
            key = self.seller_of(transfer), transfer.amount
            if transfer.made_at > made_by:
                too_recent[key] += 1
            elif transfer.fate == "paid":
                bank[key] += 1
        expect(
            bank <= books <= bank + too_recent,
            f"wrongly green: the books have paid {dict(books)}, and the bank {dict(bank)}",
        )

    def check_everybody_is_paid(self, at):
        unpaid = self.earned() - self.received(at)
        expect(not unpaid, f"never paid: {dict(unpaid)}")

    def check_sellers(self, balances, payouts, at):
        """Once all is undone. Whoever was paid too much owes just that."""
        earned, received = self.earned(), self.received(at)
        for seller in (each.seller_id for each in self.market.sellers):
            sent = (p for p in payouts if p["seller_id"] == seller and p["status"] in ("sent", "paid"))
            paid = sum(payout["amount"] + payout["withheld"] for payout in sent)
            expect(
                (balances[seller] + paid, paid) == (earned[seller], received[seller]),
                f"wrong books: {seller} has a balance of {balances[seller]:,} and was paid {paid:,}, "
                f"but earned {earned[seller]:,} and received {received[seller]:,}",
            )

    def check_accounts(self, ledger, at):
        """Once all is undone and every line is booked. A debit is above zero."""
        fees = sum(movement.fee for movement in self.gateway.movements)
        truth = {"bank": self.bank.balance(at), "gateway_receivable": self.gateway.balance()}
        truth |= {"gateway_fee_expense": fees, "buyer_funds": 0, "write_offs": 0}
        wrong = {name: (ledger[name], amount) for name, amount in truth.items() if ledger[name] != amount}
        expect(not wrong, f"wrong books: the ledger and the models have {wrong}")
