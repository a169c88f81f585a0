"""Every page, refusal and download of the example month, as a Korean reader gets it."""

import csv
import re
from io import BytesIO
from zipfile import ZipFile, is_zipfile

from lxml import etree, html

from settlement.application.ports.operations import Days, Finding
from settlement.application.transactions import transact
from tests.e2e.console.support import NOW, Page, value

# What Korean writes in Latin letters too.
LOANS = "settlement Excel CSV TOML JSON API URL HTTPS ID PG QR UTC KRW USD KR Asia/Seoul camt MT ISO sandbox"
CATEGORIES = ("shipping",)  # the example's own
# What is to be typed as it stands, and the words of the library that reads TOML.
VERBATIM = re.compile(r"[a-z_]+=|payout\.\*, hold\.placed|또는 scheduler|(?<=TOML이 아닙니다:).*")
WORD = re.compile(r"[A-Za-z0-9][A-Za-z0-9_./@:%-]*[A-Za-z0-9]")
FOR_A_SHELL = re.compile(r"SETTLEMENT_[A-Z]|`settlement |\s--[a-z]{3}")
# Names for programs are marked as code. Input is not looked at, since it is the user's.
SHOWN = "//text()[not(ancestor::code or ancestor::pre or ancestor::style or ancestor::textarea or ancestor::*[@lang='en'])]"
READ_OUT = "//@aria-label | //@placeholder | //@title | //@alt"
IDS = """
    select array(
        select seller_id from sellers union select name from people union select name from api_keys
        union select name from contracts union select name from bank_accounts union select name from gateway_accounts
        union select payout_id from payouts union select run_id from payout_runs
        union select order_id from sales union select distinct actor from audit_records where actor = 'demo'
    )
"""


def texts_of(content, kind):
    if kind.startswith("text/html"):
        return html.fromstring(content.decode()).xpath(f"{SHOWN} | {READ_OUT}")
    if not is_zipfile(BytesIO(content)):
        return [cell for row in csv.reader(content.decode("utf-8-sig").splitlines()) for cell in row]
    archive, texts = ZipFile(BytesIO(content)), []
    for name in archive.namelist():
        if name.endswith((".xlsx", ".csv")):
            texts += texts_of(archive.read(name), "")
        elif re.match(r"xl/(worksheets/\w+|sharedStrings|workbook)\.xml", name):
            part = etree.fromstring(archive.read(name))
            texts += part.xpath("//*[local-name()='t']/text() | //*[local-name()='sheet']/@name")
    return texts


def crawl(visitor):
    """Two pages of each kind, and each form with a needed field, sent without it."""
    waiting, seen, sent = ["/console/", "/console/nowhere", "/console/search?q=없음"], {}, set()
    while waiting:
        link = waiting.pop(0).partition("#")[0]
        kind = re.sub(r"/[0-9A-Z]+\b|(?<!kind)(?<!format)=[^&]*", "", link)
        if not link or link in seen.setdefault(kind, set()) or len(seen[kind]) == 2 or "/language" in link:
            continue
        seen[kind].add(link)
        response = visitor.client.get(link)
        yield kind, response
        if not response.headers["content-type"].startswith("text/html"):
            continue
        tree = Page(visitor, response).tree
        waiting += tree.xpath("//a/@href")
        for form in tree.xpath("//form[@method='post'][.//*[@required]]"):
            if (action := re.sub(r"/[0-9A-Z]+\b|\?.*", "", form.action)) not in sent:
                sent.add(action)
                typed = dict(form.form_values()) | dict.fromkeys(form.xpath(".//*[@required]/@name"), "")
                files = (
                    {"file": ("파일", "가,나\n다,라".encode())} if form.xpath(".//*[@type='file']") else None
                )
                yield f"POST {action}", visitor.client.post(form.action, data=typed, files=files)


def english_in(text, allowed):
    """A word with a digit in it is an id, and one with an @ an address."""
    return [
        word
        for word in WORD.findall(VERBATIM.sub("", text))
        if word not in allowed and not re.search("[0-9@]", word)
    ]


def test_nothing_is_left_in_english_and_nobody_is_sent_to_a_shell(app, visitor):
    allowed, found, kinds = {*LOANS.split(), *CATEGORIES, *value(app, IDS)}, {}, set()
    assert english_in("hanok-tea의 260310-0001: not settled", allowed) == ["not", "settled"]
    for kind, response in crawl(
        visitor("admin", headers={"Accept-Language": "ko"}, raise_server_exceptions=False)
    ):
        if response.status_code >= 500:
            found[f"failed on {response.url}"] = kind
        kinds.add(kind)
        for text in texts_of(response.content, response.headers["content-type"]):
            if english_in(text, allowed) or FOR_A_SHELL.search(text):
                found.setdefault(" ".join(text.split()), kind)
    assert not found, "\n".join(f"{kind}: {text}" for text, kind in found.items())
    assert len(kinds) > 100


def test_a_proposal_names_its_fields_and_the_discrepancy_that_it_closes_in_korean(app, visitor):
    finance = visitor("finance-1", headers={"Accept-Language": "ko"})
    order = value(app, "select min(order_id) from sales where seller_id = 'hanok-tea'")
    form = finance.open("order/amend/item", id=order, seller="hanok-tea", line="1")
    assert "상품명" in form.submit("/item", product="보이차").said("//main//li")

    amount = value(app, "select min(amount) from payouts where status = 'sent'")
    finance.upload("bank-statement", f"거래일시,적요,입금액,출금액\n2026-03-19 08:00,이체,0,{amount}")
    lines = finance.open("bank-lines")
    preview = lines.submit("/book", kind=lines.form("/book").inputs["kind"].value_options[1])
    warning = preview.said("//*[@class='notice warn']")
    assert "불일치" in warning
    assert not re.search("[a-z]", warning)


def test_a_finding_that_is_of_no_order_links_to_none_and_marks_its_kind_as_code(app, visitor):
    run = transact(app.core.begin, lambda uow: uow.nightly_runs.start(Days(NOW.date(), NOW.date()), "demo"))
    finding = Finding("wrong_amount", "", "hanok-tea 2026-02", "", repaired=True)
    transact(app.core.begin, lambda uow: uow.nightly_runs.note(run, [finding]))
    page = visitor("viewer", headers={"Accept-Language": "ko"}).open(f"reconciliations/{run}")
    assert (page.tree.xpath("//td//a"), page.said("//td//code")) == ([], "wrong_amount · hanok-tea 2026-02")
