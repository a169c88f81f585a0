"""The tables and views, for Core statements. The migrations make them, and a test holds this to those."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Date,
    DateTime,
    FetchedValue,
    Integer,
    LargeBinary,
    MetaData,
    Numeric,
    PrimaryKeyConstraint,
    SmallInteger,
    Table,
    Text,
    Uuid,
)
from sqlalchemy.dialects.postgresql import JSON, JSONB
from sqlalchemy.types import TypeEngine

metadata = MetaData()
_TYPES: dict[str, TypeEngine[Any]] = {
    "text": Text(),
    "text_array": ARRAY(Text),
    "smallint": SmallInteger(),
    "integer": Integer(),
    "bigint": BigInteger(),
    "bigint_array": ARRAY(BigInteger),
    "numeric": Numeric(),
    "boolean": Boolean(),
    "date": Date(),
    "timestamptz": DateTime(timezone=True),
    "bytea": LargeBinary(),
    "uuid": Uuid(),
    "json": JSON(none_as_null=True),
    "jsonb": JSONB(none_as_null=True),
}


def _table(name: str, key: str = "", **names_by_type: str) -> Table:
    """Postgres fills in what an insert leaves out, ids too, so no default is spelt out here."""
    columns = (
        Column(column, _TYPES[type], autoincrement=False, server_default=FetchedValue())
        for type, names in names_by_type.items()
        for column in names.split()
    )
    return Table(name, metadata, *columns, PrimaryKeyConstraint(*key.split()), implicit_returning=False)


adjustments = _table(
    "adjustments",
    key="adjustment_id",
    text="adjustment_id source_key seller_id type direction currency vat vat_rate reason order_id proposed_by status decided_by",
    bigint="amount net tax load",
    date="due_on occurred_on",
    timestamptz="proposed_at decided_at",
)
amendments = _table(
    "amendments",
    key="id",
    bigint="id",
    timestamptz="amended_at",
    integer="first_step last_step",
    text="order_id seller_id line_id refund_id kind amended_by reason",
    jsonb="was becomes",
)
api_keys = _table(
    "api_keys",
    key="id",
    bigint="id",
    bytea="digest",
    text="name role seller_id",
    timestamptz="created_at revoked_at",
)
audit_records = _table(
    "audit_records",
    key="id",
    bigint="id batch_id",
    timestamptz="recorded_at",
    text="actor action subject reason",
    jsonb="details",
)
awaiting_charges = _table("awaiting_charges", text="order_id currency", date="month", numeric="amount")
balance_checkpoints = _table(
    "balance_checkpoints",
    key="seller_id currency account",
    text="seller_id currency account",
    numeric="amount",
)
balances = _table("balances", text="seller_id currency account", numeric="amount")
bank_accounts = _table(
    "bank_accounts",
    key="id",
    integer="id",
    text="name currency",
    text_array="fingerprints",
    boolean="marked_as_sellers_money",
)
bank_bookings = _table(
    "bank_bookings",
    key="line_id",
    bigint="line_id",
    text="transfer kind seller_id text booked_by",
    timestamptz="booked_at",
)
bank_line_repeats = _table(
    "bank_line_repeats",
    key="line_id statement_id",
    bigint="line_id balance",
    integer="statement_id line",
    text="quotes description reference",
    timestamptz="booked_at",
)
bank_lines = _table(
    "bank_lines",
    key="id",
    bigint="id amount balance",
    integer="statement_id line",
    timestamptz="booked_at",
    date="day",
    boolean="reversal",
    text="reference description",
)
bank_matches = _table(
    "bank_matches",
    key="transfer",
    text="transfer matched_by",
    bigint="line_id amount",
    timestamptz="matched_at",
    boolean="marked",
)
bank_statements = _table(
    "bank_statements",
    key="id",
    integer="id account_id import_id",
    text="name account currency closing_currency imported_by",
    date="first_day last_day",
    bigint="opening closing",
    timestamptz="imported_at",
    numeric="moved",
    boolean="balances",
)
batches = _table("batches", key="id", bigint="id", timestamptz="recorded_at")
business_timezone = _table("business_timezone", key="only_row", boolean="only_row", text="name")
buyer_funds_progress = _table(
    "buyer_funds_progress",
    key="single",
    boolean="single",
    bigint="number seal",
    bigint_array="unsealed",
    integer="report_id",
    date="opened_on",
)
calendar_overrides = _table(
    "calendar_overrides", key="country day", text="country", date="day", boolean="is_open"
)
changed_orders = _table("changed_orders", text="order_id")
chargebacks = _table(
    "chargebacks",
    text="order_id chargeback_id attempt_id status currency borne_by gateway reference",
    bigint="amount",
    timestamptz="opened_at won_at",
)
close_waivers = _table("close_waivers", key="period name", date="period", text="name missing reason")
closed_periods = _table(
    "closed_periods", key="period", date="period", timestamptz="closed_at", text="closed_by"
)
closings = _table(
    "closings", key="period", date="period", bigint="entries", boolean="evidence_checked sandbox_invoiced"
)
contract_corrections = _table(
    "contract_corrections",
    key="id",
    bigint="id queued done",
    jsonb="contracts replaced",
    boolean="with_paid_elsewhere",
    text="reason proposed_by status decided_by",
    timestamptz="proposed_at decided_at",
)
contract_loads = _table(
    "contract_loads",
    key="id",
    bigint="id terms_id",
    text="seller_id currency name",
    date="effective_from",
    boolean="by_the_month",
    timestamptz="loaded_at",
)
contracts = _table(
    "contracts",
    key="seller_id currency effective_from",
    text="seller_id currency name",
    text_array="all_categories",
    date="effective_from",
    bigint="terms_id",
)
correction_differences = _table(
    "correction_differences",
    key="correction_id booked seller_id currency",
    bigint="correction_id sales platform_fee tax reserve seller_amount",
    boolean="booked",
    text="seller_id currency",
)
correction_queue = _table(
    "correction_queue",
    key="correction_id position",
    bigint="correction_id position",
    text="order_id seller_id line_id",
)
cover_reports = _table(
    "cover_reports",
    key="day currency",
    date="day bank_day",
    text="currency verdict detail",
    numeric="sellers in_transit buyers bank gateways sellers_in_debt rails bank_closing",
    timestamptz="taken_at",
)
day_checkpoints = _table(
    "day_checkpoints",
    key="business_day period kind currency account fee_name",
    date="business_day period",
    text="kind currency account fee_name",
    numeric="amount",
)
day_totals = _table(
    "day_totals", date="business_day period", text="kind currency account fee_name", numeric="amount"
)
dated_tax_details = _table(
    "dated_tax_details",
    key="seller_id applies_from",
    text="seller_id name tax_type business_number representative address business_type business_item email industry_code",
    date="applies_from",
)
dead_letters = _table(
    "dead_letters",
    key="id",
    bigint="id outbox_id",
    text="source topic key reason status",
    bytea="digest value",
    timestamptz="parked_at",
)
deliveries = _table("deliveries", key="consumer id", bigint="id", text="consumer topic key", bytea="value")
discrepancies = _table(
    "discrepancies",
    key="id",
    bigint="id",
    text="source raised_by key kind subject currency detail order_id status closed_by reason",
    numeric="ours theirs difference",
    date="occurred_on",
    jsonb="seller_ids",
    json="our_evidence their_evidence",
    timestamptz="opened_at closed_at",
    boolean="corrected",
)
disowned_debits = _table(
    "disowned_debits",
    key="discrepancy_id",
    bigint="discrepancy_id",
    text="said_by reason",
    timestamptz="said_at",
)
encryption = _table(
    "encryption", key="only_row", boolean="only_row", text="key_id hash_key", bytea="public_key"
)
extra_transfers = _table("extra_transfers", key="rail transfer_id", text="rail transfer_id payout_id")
fee_totals = _table(
    "fee_totals",
    key="period seller_id currency name terms_id vat_rate vat_rounding",
    date="period",
    text="seller_id currency name vat_rate vat_rounding",
    bigint="terms_id",
    numeric="fee vat",
)
findings = _table(
    "findings", key="id", bigint="id run_id", text="kind order_id subject detail", boolean="repaired"
)
gateway_accounts = _table(
    "gateway_accounts", key="id", integer="id", text="name gateway", text_array="merchants", boolean="pulled"
)
gateway_lines = _table(
    "gateway_lines",
    integer="report_id line",
    bigint="amount fee fee_vat",
    timestamptz="occurred_at",
    date="payout_on",
    text="kind currency order_id reference payment_reference payout_id stated_order_id",
)
gateway_reports = _table(
    "gateway_reports",
    key="id",
    integer="id account_id import_id",
    text="name imported_by gateway",
    text_array="merchants",
    bigint="added",
    timestamptz="imported_at",
    boolean="presumed",
)
gateway_sightings = _table(
    "gateway_sightings",
    integer="report_id line twin_report twin_line",
    bigint="fee fee_vat",
    timestamptz="occurred_at",
    date="payout_on",
    text="order_id reference payment_reference payout_id",
)
gateway_spans = _table(
    "gateway_spans",
    integer="report_id",
    text="currency",
    date="first_day last_day",
    boolean="sandbox inferred",
)
gateway_sums = _table(
    "gateway_sums",
    integer="report_id",
    text="currency kind payout_id",
    date="day payout_on",
    bigint="lines",
    numeric="amount fee fee_vat",
)
freed_lines = _table("freed_lines", key="line_id", bigint="line_id")
gathered_batches = _table("gathered_batches", key="batch_id", bigint="batch_id gathering")
gatherings = _table("gatherings", key="id", bigint="id sealed_through")
import_findings = _table("import_findings", integer="import_id", text="raised_by key", boolean="agreed")
imports = _table(
    "imports",
    key="id",
    integer="id",
    text="kind file imported_by withdrawn_by",
    bigint="rows added batch_id",
    timestamptz="imported_at withdrawn_at",
)
holds = _table(
    "holds",
    key="id",
    bigint="id",
    text="seller_id order_id line_id reason placed_by",
    timestamptz="placed_at released_at",
)
invoices = _table(
    "invoices",
    key="number",
    text="number amends seller_id seller_name business_number currency issued_by",
    date="month",
    bigint="taxable_fee vat untaxed_fee vat_moved batch_id",
    json="further",
    timestamptz="issued_at",
)
job_runs = _table("job_runs", key="job", text="job error", date="last_done", timestamptz="finished_at")
known_browsers = _table("known_browsers", key="digest", bytea="digest", timestamptz="expires_at")
known_ids = _table("known_ids", key="likeness turn", bigint="turn", text="likeness spelling")
ledger_entries = _table(
    "ledger_entries",
    key="batch_id entry_no",
    bigint="batch_id",
    integer="entry_no",
    timestamptz="occurred_at",
    date="business_day period",
    text="source_key kind",
)
left_out_sellers = _table(
    "left_out_sellers", key="position", integer="position", text="seller_id currency reason", bigint="due"
)
month_end_fees = _table(
    "month_end_fees",
    key="source_key",
    text="source_key seller_id currency name vat_rate vat_rounding",
    date="month",
    integer="turn",
    bigint="amount tax net_sales",
    jsonb="due",
)
month_end_progress = _table(
    "month_end_progress", key="only_row", boolean="only_row", date="month", bigint="mark"
)
opening_days = _table("opening_days", date="as_of")
opening_balances = _table(
    "opening_balances",
    key="source_key",
    text="source_key account seller_id currency",
    bigint="amount",
    date="due_on as_of",
    integer="revision",
    boolean="released",
)
order_comparisons = _table(
    "order_comparisons", key="single", boolean="single", timestamptz="compared_at", date="awaited_since"
)
order_id_locks = _table("order_id_locks", key="order_id", text="order_id")
order_lines = _table(
    "order_lines",
    key="order_id line_id",
    text="order_id line_id seller_id sku category product payment_method",
    integer="position quantity",
    bigint="amount seller_discount platform_discount tax_free_amount sold prepaid sold_prepaid",
    boolean="confirmed wait_for_delivery",
    timestamptz="completed_at delivered_at",
)
orders = _table(
    "orders",
    key="order_id",
    text="order_id currency status payment_attempt_id origin cancel_reason payment_method",
    bigint="total prepaid held owed_back recovered",
    timestamptz="placed_at due_at paid_at cancelled_at",
    integer="recoveries",
)
orders_files = _table("orders_files", key="import_id", integer="import_id", text="digest")
outbox = _table(
    "outbox",
    key="id",
    bigint="id",
    uuid="event_id",
    timestamptz="created_at published_at retry_at",
    integer="failures",
    text="status topic aggregate_id payload last_error",
)
payable_postings = _table(
    "payable_postings",
    bigint="batch_id amount",
    integer="entry_no position",
    text="seller_id currency",
    date="due_on",
)
payable_totals = _table(
    "payable_totals",
    key="after_gathering seller_id currency due_on business_day",
    bigint="after_gathering",
    text="seller_id currency",
    date="due_on business_day",
    numeric="amount",
    boolean="has_credit",
)
payment_refunds = _table(
    "payment_refunds",
    key="key",
    bigint="number amount tax_free claim charged",
    text="order_id attempt_id currency gateway reference status failure failed_by action key refund_id decided_by decision_reason masked_account",
    timestamptz="requested_at failed_at due_at first_sent_at succeeded_at expected_by",
    boolean="needs_person mismatched recovering unwanted written_off resend_barred unfunded needs_account",
    integer="sends setbacks version spent_keys",
    jsonb="account",
)
payments = _table(
    "payments",
    key="attempt_id",
    bigint="number amount tax_free claim",
    text="order_id attempt_id currency gateway reference status failure failed_by action method_digest token customer decided_by decision_reason method",
    timestamptz="requested_at failed_at due_at first_sent_at approved_at expected_by",
    boolean="needs_person mismatched recovering is_last disputed resend_barred open_to_buyer",
    integer="sends setbacks version reversals",
    jsonb="next_action virtual_account",
)
payout_files = _table("payout_files", key="run_id", text="run_id name media_type", bytea="content")
payout_items = _table(
    "payout_items",
    bigint="gathering amount batch_id",
    integer="entry_no position",
    date="first_due last_due",
    boolean="sandbox released",
    text="seller_id currency order_id line_id payout_id",
)
payout_postings = _table(
    "payout_postings",
    text="payout_id seller_id",
    bigint="batch_id amount",
    integer="entry_no position",
    date="due_on",
    boolean="released",
)
payout_runs = _table(
    "payout_runs",
    key="run_id",
    text="run_id currency drafted_by rail sent_by",
    date="day",
    boolean="sandbox",
    timestamptz="drafted_at sent_at",
    integer="version",
)
payouts = _table(
    "payouts",
    key="payout_id",
    bigint="gross income_tax local_tax amount",
    timestamptz="approved_at sent_at paid_at returned_at",
    integer="unmarked",
    boolean="return_undone",
    date="day",
    text="payout_id run_id seller_id currency status reason bank_code account_number account_holder approved_by",
)
pending_transfers = _table(
    "pending_transfers",
    key="payout_id",
    text="payout_id rail",
    timestamptz="leased_until",
    boolean="accepted",
)
people = _table(
    "people",
    key="folded",
    text="folded name role password_hash factor_secret",
    timestamptz="created_at disabled_at enrolled_at",
    bigint="factor_step",
    text_array="recovery_codes",
)
postings = _table(
    "postings",
    key="batch_id entry_no position",
    bigint="batch_id amount",
    integer="entry_no position",
    date="due_on",
    text="account currency seller_id fee_name",
)
promotions = _table("promotions", key="name currency", text="name currency", jsonb="body")
processed_events = _table(
    "processed_events", key="event_id consumer", uuid="event_id", timestamptz="processed_at", text="consumer"
)
proposals = _table(
    "proposals",
    key="id",
    bigint="id replaced_by",
    text="kind subject version reason proposed_by status decided_by decision_reason",
    date="since",
    jsonb="summary details warnings change effect",
    timestamptz="proposed_at decided_at",
)
reconciliation_runs = _table(
    "reconciliation_runs",
    key="id",
    bigint="id checked in_flight waiting findings",
    date="first_day last_day",
    text="actor",
    timestamptz="started_at finished_at",
)
refunds = _table(
    "refunds",
    key="order_id seller_id line_id refund_id",
    bigint="amount prepaid return_shipping",
    timestamptz="completed_at recorded_at voided_at",
    text="order_id seller_id line_id refund_id currency recorded_by",
    integer="import_id",
    boolean="withdrawn",
)
repayments = _table(
    "repayments",
    key="order_id kind id",
    text="order_id kind id attempt_id status borne_by reason",
    integer="position",
    bigint="cash",
    jsonb="shares",
    timestamptz="requested_at moved_at undone_at",
)
repeated_rows = _table(
    "repeated_rows",
    key="order_id seller_id refund_id line_id import_id",
    integer="import_id",
    text="order_id seller_id line_id refund_id",
)
reservations = _table("reservations", key="order_id", text="order_id state", jsonb="quantities")
reserves = _table(
    "reserves",
    key="order_id seller_id line_id",
    text="order_id seller_id line_id",
    date="release_on",
    boolean="released",
)
saga_steps = _table(
    "saga_steps",
    key="batch_id id",
    bigint="batch_id id",
    uuid="event_id",
    timestamptz="occurred_at",
    text="order_id type",
    jsonb="data",
)
sale_chargebacks = _table(
    "sale_chargebacks",
    key="order_id chargeback_id",
    text="order_id chargeback_id status currency borne_by reason",
    bigint="amount written_off",
    jsonb="lines",
    timestamptz="opened_at won_at",
)
sales = _table(
    "sales",
    key="order_id seller_id line_id",
    bigint="amount seller_discount platform_discount tax_free_amount prepaid",
    timestamptz="completed_at recorded_at paid_at voided_at",
    text="order_id seller_id line_id currency origin recorded_by category product payment_method moved_to refund_rule",
    integer="import_id",
    boolean="withdrawn",
)
sales_totals = _table(
    "sales_totals",
    key="counted_in seller_id currency payment_method sold_in",
    date="counted_in sold_in",
    text="seller_id currency payment_method",
    bigint="sales refunds",
    numeric="total exempt platform_discount",
)
sandbox_entries = _table(
    "sandbox_entries",
    key="attempt_id position",
    text="attempt_id order_id topic subject state currency key",
    integer="position",
    bigint="amount moved",
    timestamptz="at",
)
sandbox_transfers = _table(
    "sandbox_transfers",
    key="reference",
    text="reference seller_id currency state reason",
    bigint="amount",
    timestamptz="received_at",
)
seals = _table("seals", key="number", bigint="number batch_id", bytea="hash")
seller_checkpoints = _table(
    "seller_checkpoints",
    key="seller_id currency period account",
    text="seller_id currency account",
    date="period",
    numeric="amount",
    bigint="first_batch last_batch",
)
seller_periods = _table(
    "seller_periods",
    text="seller_id currency account",
    date="period",
    numeric="amount",
    bigint="first_batch last_batch",
)
sellers = _table(
    "sellers",
    key="seller_id",
    text="seller_id name tax_type business_number bank_code account_number account_holder account_changed_by minimum_currency"
    " representative address business_type business_item email industry_code",
    date="tax_details_from",
    integer="version",
    boolean="withholding",
    numeric="minimum_payout",
)
seller_passes = _table(
    "seller_passes",
    key="digest",
    bytea="digest",
    text="seller_id",
    bigint="key_id",
    timestamptz="expires_at",
    boolean="is_session",
)
sessions = _table(
    "sessions",
    key="digest",
    bytea="digest",
    text="person offered_secret kept_form",
    boolean="verified",
    timestamptz="expires_at",
)
settlements = _table(
    "settlements",
    key="order_id seller_id line_id kind reference turn",
    bigint="batch_id terms_id gross seller_discount platform_discount platform_fee tax reserve seller_amount prepaid return_shipping",
    timestamptz="occurred_at recorded_at",
    date="business_day settlement_date",
    integer="step turn",
    text="order_id seller_id line_id kind reference currency",
    json="further",
)
sign_in_attempts = _table(
    "sign_in_attempts", key="counted", bytea="counted", integer="attempts", timestamptz="expires_at"
)
stock = _table("stock", key="sku", text="sku", bigint="on_hand reserved moves")
stock_movements = _table(
    "stock_movements",
    key="source_key",
    text="source_key sku",
    bigint="on_hand reserved counted",
    timestamptz="moved_at",
)
held_files = _table(
    "held_files",
    key="digest part",
    bytea="digest content",
    integer="part",
    text="held_by",
    timestamptz="expires_at",
)
submissions = _table(
    "submissions",
    key="digest",
    bytea="digest",
    text="submitted_by",
    timestamptz="submitted_at",
    json="outcome",
)
terms = _table("terms", key="id", bigint="id", jsonb="body")
totals_progress = _table("totals_progress", key="name", text="name", bigint="seal")
unchecked_refunds = _table(
    "unchecked_refunds", key="id", bigint="id", text="order_id seller_id line_id refund_id"
)
unsealed_batches = _table("unsealed_batches", key="batch_id", bigint="batch_id")
unsealed_postings = _table(
    "unsealed_postings",
    bigint="batch_id amount",
    integer="entry_no position",
    date="due_on",
    text="account currency seller_id",
)
verifications = _table(
    "verifications", key="id", bigint="id", timestamptz="finished_at", text="actor", text_array="failed"
)
waiting = _table(
    "waiting",
    key="order_id seller_id line_id refund_id",
    text="order_id seller_id line_id refund_id reason",
    timestamptz="since",
)
webhook_deliveries = _table(
    "webhook_deliveries",
    key="id",
    bigint="id endpoint_id",
    integer="attempts",
    timestamptz="created_at attempted_at failing_since next_attempt_at",
    text="status event_id type answer body",
)
webhook_endpoints = _table(
    "webhook_endpoints",
    key="id",
    bigint="id seal place",
    integer="failures",
    text="url secret old_secret last_error",
    text_array="types",
    timestamptz="created_at old_secret_until failing_since paused_until leased_until disabled_at",
)
withdrawn_debits = _table("withdrawn_debits", key="payout_id unmarked", text="payout_id", integer="unmarked")
