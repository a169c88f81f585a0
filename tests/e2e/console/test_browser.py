"""Two people take a new marketplace through a month in a real browser: one on a phone, one by keyboard."""

from datetime import datetime, timedelta
from threading import Event, Thread

import pyotp
import pytest
from dependency_injector import providers
from playwright.sync_api import expect, sync_playwright

from settlement.adapters.memory.operations import ManualClock
from settlement.domain.access import SCHEDULER, Role
from settlement.domain.errors import Phrase
from settlement.entrypoints.api.server import listen, serve_until
from settlement.entrypoints.site import create_site
from tests.e2e.console.support import sell, value
from tests.support.databases import scratch_database, url_of
from tests.support.samples import SEOUL
from tests.support.services import need_program

PHONE = {"width": 390, "height": 800}
PASSWORD = "a long enough password"
MAX_ROUNDS = 8  # a date takes several tabs
STOPS_AWAY = """it => {
    const stops = [...document.querySelectorAll("a, button, input, select, textarea, summary, [tabindex]")]
    const shown = stops.filter(each => each.checkVisibility())
    return shown.indexOf(it) - shown.indexOf(document.activeElement)
}"""
ORDERS = "주문번호,판매자ID,금액,통화,구매확정일시\no-1,tea,100000,KRW,2026-03-03"
REPORT = """order_id,kind,amount,fee,currency,occurred_at,payout_id
o-1,charge,100000,2000,KRW,2026-03-03,PG260305
,payout,98000,0,KRW,2026-03-05,PG260305"""
STATEMENT = (
    "거래일시,입금액,출금액,잔액,적요\n2026-03-05,98000,,98000,PG260305\n2026-03-31,,89000,9000,{payout}"
)


@pytest.fixture
def database_url(postgres, migrated_template):
    with scratch_database(postgres, migrated_template) as name:
        yield url_of(postgres, name)


@pytest.fixture
def second_factor():
    return ""  # as if it were not set


@pytest.fixture(scope="module")
def browser():
    program = need_program("chromium")
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def console(app):
    app.core.clock.override(providers.Object(ManualClock(datetime(2026, 3, 31, 16, tzinfo=SEOUL), SEOUL)))
    stop, listener = Event(), listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/console"
    server = Thread(target=serve_until, args=(stop, create_site(app), listener, 30))
    server.start()
    yield url
    stop.set()
    server.join()


class Person:
    """Names things in English, and finds them by their words in the page's language."""

    def __init__(self, app, context, language):
        self.app, self.page, self.language, self.complaints = app, context.new_page(), language, []
        self.page.on("console", lambda message: self.complaints.append(message.text))

    def say(self, text, **values):
        return self.app.core.translations().say(Phrase(text, **values), self.language)

    def find(self, selector, text, **values):
        return (
            self.page.locator(f"{selector} >> visible=true").filter(has_text=self.say(text, **values)).first
        )

    def field(self, name):
        return self.page.locator(f"[name={name}] >> visible=true").first

    def go(self, text, selector="main a, main button", **values):
        with self.page.expect_navigation():
            self.press(self.find(selector, text, **values))
        self.arrive()

    def unfold(self, text):
        self.press(self.find("summary", text))

    def fill(self, **fields):
        for name, text in fields.items():
            self.type(self.field(name), text)

    def code(self):
        self.app.core.clock().advance(timedelta(seconds=30))
        return self.totp.at(self.app.core.clock().now())

    def enrol(self, url, name):
        self.page.goto(url)
        self.fill(name=name, password=PASSWORD)
        self.go("Sign in")
        self.totp = pyotp.TOTP(self.page.locator(".secret").inner_text().replace(" ", ""))
        self.fill(code=self.code())
        self.go("Continue")
        self.go("Continue")

    def preview(self, text, **fields):
        with self.page.expect_file_chooser() as chooser:
            self.press(self.field("file"))
        chooser.value.set_files({"name": "a.csv", "mimeType": "text/csv", "buffer": text.encode()})
        self.fill(**fields)
        self.go("Preview")

    def sees(self, selector, text, **values):
        expect(self.page.locator(selector).first).to_contain_text(self.say(text, **values))


class OnAPhone(Person):
    def press(self, target):
        target.click()

    def type(self, target, text):
        target.select_option(text) if target.evaluate("it => !!it.options") else target.fill(text)

    def menu(self, text):
        self.unfold("Menu")
        self.go(text, "nav a")

    def arrive(self):
        assert self.page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], self.page.url


class ByKeyboard(Person):
    def reach(self, target):
        for _ in range(MAX_ROUNDS):
            if not (away := target.evaluate(STOPS_AWAY)):
                return
            for _ in range(abs(away)):
                self.page.keyboard.press("Tab" if away > 0 else "Shift+Tab")
        pytest.fail(f"Tab does not reach {target}")

    def press(self, target):
        self.reach(target)
        self.page.keyboard.press("Enter")

    def type(self, target, text):
        self.reach(target)
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(text)

    def menu(self, text):
        self.go(text, "nav a")

    def arrive(self):
        if self.page.locator(".skip").count():
            self.press(self.page.locator(".skip"))


@pytest.mark.parametrize("language", ["en", "ko"])
def test_from_an_empty_database_to_a_closed_month(app, console, browser, language):
    app.access.service().add_person(SCHEDULER, "ann", Role.ADMIN, lambda: PASSWORD)
    with (
        browser.new_context(locale=language, viewport=PHONE) as phone,
        browser.new_context(locale=language) as desk,
    ):
        ann, bo = OnAPhone(app, phone, language), ByKeyboard(app, desk, language)
        set_up(ann, bo, console)
        trade_and_pay(ann, bo, app)
        app.core.clock().advance(timedelta(hours=9))
        close(ann, bo, app)
        assert ann.complaints + bo.complaints == []
    assert value(app, "select array[taxable_fee, vat]::int[] from invoices") == [10_000, 1000]
    assert value(app, "select array_agg(status) from payouts") == ["paid"]
    assert value(app, "select count(*) from audit_records where action = 'period.evidence_waived'") == 0


def set_up(ann, bo, console):
    ann.enrol(console, "ann")
    ann.sees("main summary", "First steps: {done} of {all} done", done=0, all=8)
    ann.go("Add a second person, who approves payouts")
    ann.unfold("Add a person")
    ann.fill(name="bo", role="finance", password=PASSWORD, password_again=PASSWORD, code=ann.code())
    ann.go("Add a person", "main button")
    bo.enrol(console, "bo")
    bo.go("Set the fees in a contract")
    bo.fill(name="standard", currency="KRW", fee_rate="10%")
    bo.go("Preview")
    bo.go("Put these terms in force")
    ann.menu("Sellers")
    ann.go("New seller")
    ann.fill(
        seller_id="tea", name="찻집", bank_code="004", account_number="110987654321", account_holder="김하나"
    )
    ann.go("Save")


def trade_and_pay(ann, bo, app):
    ann.menu("Home")
    ann.sees("main summary", "First steps: {done} of {all} done", done=3, all=8)
    ann.go("Upload orders, or have the shop send them")
    ann.preview(ORDERS)
    ann.sees("main dl", "89,000")
    ann.go("Confirm")
    sell(app)
    ann.menu("Payout runs")
    ann.go("Draft a run")
    ann.sees("main", "You drafted this run, so a second person must approve it.")
    bo.menu("Payout runs")
    bo.go(value(app, "select run_id from payouts"))
    bo.go("89,000", "main button")
    bo.fill(code=bo.code())
    bo.go("Confirm")
    ann.page.reload()
    ann.fill(rail="bank-xlsx")
    ann.go("Send the run")
    with ann.page.expect_download() as download:
        ann.press(ann.find("button", "Download the bank's file"))
    assert download.value.suggested_filename.endswith(".xlsx")


def close(ann, bo, app):
    ann.menu("Month end")
    ann.sees("main", "The month can be closed once no check fails.")
    ann.go("Upload the gateway's report")
    ann.preview(REPORT, covers_to="2026-03-31")
    ann.go("Confirm")
    bo.menu("Month end")
    bo.go("Upload the bank's statement")
    bo.preview(STATEMENT.format(payout=value(app, "select payout_id from payouts")))
    bo.go("Confirm")
    ann.menu("Month end")
    ann.go("Preview of fee invoices")
    ann.sees("main table", "10,000")
    bo.menu("Month end")
    bo.go("Reconcile now")
    bo.go("Verify all the books")
    bo.unfold("Close this month…")
    bo.go("Close the month", "main button")
    bo.sees("[role=status]", "The month is closed. Invoices issued: {count}.", count=1)
