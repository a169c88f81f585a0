"""What `settlement --help` lists, and where each command is. A test holds this to the commands."""

from typing import NamedTuple


class ListedCommand(NamedTuple):
    name: str
    module: str  # in `commands`
    summary: str


# fmt: off
PANELS = {
    "Running": [
        ListedCommand("demo", "tools", "Take a tour on made-up orders. It uses a scratch database, and none of your data or settings."),
        ListedCommand("serve", "servers", "Run the API, the console and every worker in one process."),
        ListedCommand("api", "servers", "Run the API and the console, with no workers."),
        ListedCommand("worker", "servers", "Run workers, with /metrics and probes on a port. On SIGTERM they finish their batch and exit 0."),
        ListedCommand("migrate", "operations", "Bring the database to this release's schema, and create the Kafka topics that are missing."),
    ],
    "Proving the books": [
        ListedCommand("drill", "tools", "Crash real processes on a scratch database, and count the money. Exits 0 only if all of it is right."),
        ListedCommand("compare", "reconciliation", "Compare your present figures with ours, and say why they differ. Exits 1 if they do."),
        ListedCommand("discrepancies", "reconciliation", "Where the gateway or the bank disagrees with our books."),
        ListedCommand("bank", "reconciliation", "Our own bank accounts, and what moves on them."),
        ListedCommand("imports", "imports", "The gateway reports, bank statements and orders files that were taken in."),
        ListedCommand("findings", "operations", "List what a reconciliation run found."),
        ListedCommand("verify", "operations", "Check every invariant and the audit hash chain. Exits 0 only if all hold."),
        ListedCommand("reconcile", "reconciliation", "Recompute sales, repair what is missing or wrong, and print the findings. Exits 1 if there are any."),
    ],
    "Payments": [
        ListedCommand("timeline", "checkout", "Show each step that an order has taken."),
        ListedCommand("payments", "checkout", "Payments and refunds whose outcome the gateway has not made clear."),
        ListedCommand("chargebacks", "checkout", "Money that a buyer's bank has taken back."),
        ListedCommand("stock", "checkout", "Stock levels, for order lines that have a SKU."),
        ListedCommand("sandbox", "checkout", "The gateway that moves no real money."),
        ListedCommand("gateway", "checkout", "Toss Payments or Stripe."),
    ],
    "Settling": [
        ListedCommand("settle", "settling", "Record an orders file, settle it and print its rows. Repeating it changes nothing."),
        ListedCommand("settlements", "settling", "List settlement rows. The days are settlement dates."),
        ListedCommand("totals", "settling", "Each seller's totals, by the business day or month in which sales and refunds happened."),
        ListedCommand("balance", "settling", "What a seller is owed, in each currency."),
        ListedCommand("look-alikes", "settling", "List stored ids that look alike, such as 732 and 000732. Each pair may be one thing, recorded twice."),
        ListedCommand("holiday", "settling", "Declare a day a holiday. Sales that are already settled keep their dates."),
        ListedCommand("contracts", "settling", "The terms on which sellers are settled."),
        ListedCommand("waiting", "settling", "Sales that have no contract, and refunds that cannot be applied yet."),
        ListedCommand("amend", "amendments", "Amend, move, void or reinstate sales and refunds, from an orders file with the right figures."),
    ],
    "Paying sellers": [
        ListedCommand("adjustments", "adjustments", "Penalties, return shipping and other charges or credits to sellers."),
        ListedCommand("sellers", "payouts", "Sellers, their bank accounts, and holds on them."),
        ListedCommand("payouts", "payouts", "Draft, approve and send payout runs, and record what became of them."),
        ListedCommand("overdue", "filings", "Money that is older than the deadline and still unpaid, by seller and reason. Exits 1 if there is any."),
    ],
    "Accounting": [
        ListedCommand("opening", "adjustments", "Moving in: what was owed and held when these books were opened."),
        ListedCommand("statement", "accounting", "A seller's opening balance, every line, and closing balance."),
        ListedCommand("explain", "accounting", "Why this amount and this date: the contract, each step, the postings and the events."),
        ListedCommand("trial-balance", "accounting", "Every account's opening balance, change and closing balance."),
        ListedCommand("journal", "accounting", "A month's vouchers, to import into an accounting package."),
        ListedCommand("cover", "accounting", "What sellers and buyers are owed, against the bank's own balances and what gateways report as due."),
        ListedCommand("close", "accounting", "Check a month, invoice it, and freeze it for good with all before it."),
        ListedCommand("periods", "accounting", "List the closes: which month, when, by whom, and what evidence was waived."),
        ListedCommand("tax", "accounting", "Figures for tax returns."),
        ListedCommand("invoices", "accounting", "Monthly fee invoices."),
        ListedCommand("filing", "filings", "Write a Korean tax filing, and list what is not in it. Without a file, it only checks."),
        ListedCommand("tax-details", "filings", "Sellers' tax details and the marketplace's own, by month."),
        ListedCommand("proposals", "proposals", "Changes that one person proposes and another approves."),
    ],
    "Operating": [
        ListedCommand("keys", "access", "API keys."),
        ListedCommand("people", "access", "Who may sign in to the console."),
        ListedCommand("encryption", "encryption", "The key that account numbers and resident numbers are encrypted with."),
        ListedCommand("webhooks", "feed", "Tell your shop what happened."),
        ListedCommand("doctor", "servers", "Check the settings, database, schema, topics, slot and gateway, and say what to fix. Exits 1 if any."),
        ListedCommand("replay", "operations", "Read a topic again, from a time, an offset or the start. What was handled before changes nothing."),
        ListedCommand("dead-letters", "operations", "Messages that could not be published or handled."),
        ListedCommand("schemas", "operations", "The JSON Schema of each topic."),
    ],
}
# fmt: on
MODULE_OF = {command.name: command.module for panel in PANELS.values() for command in panel}
