"""Where each thing's page is. An id that a caller chose goes in the query, where `..` and `/` are only text."""

import re
from urllib.parse import unquote, urlencode

ROOT = "/console"
HOME = f"{ROOT}/"

_BY_QUERY = {"order": "order", "seller": "seller", "adjustment": "adjustment"}
_BY_PATH = {
    "payout_run": "payout-runs",
    "payout": "payouts",
    "discrepancy": "discrepancies",
    "import": "imports",
    "dead_letter": "dead-letters",
    "reconciliation": "reconciliations",
    "correction": "corrections",
    "load": "adjustments/loads",
    "proposal": "proposals",
}
_OWN_PAGE = re.compile(rf"{ROOT}/[a-zA-Z0-9/-]*(\?[!-~]*)?")


def url(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "", False)}
    return f"{ROOT}/{path}" + (f"?{urlencode(given)}" if given else "")


def with_query(page: str, **query: object) -> str:
    return f"{page}{'&' if '?' in page else '?'}{urlencode(query)}"


def page_of(kind: str, id: object) -> str:
    return url(_BY_QUERY[kind], id=str(id)) if kind in _BY_QUERY else url(f"{_BY_PATH[kind]}/{id}")


def page_of_subject(subject: str) -> str | None:
    """For an audit record's subject, such as `payout_run/R000012`."""
    kind, _, id = subject.partition("/")
    if not id or kind not in _BY_QUERY | _BY_PATH:
        return None
    return page_of(kind, unquote(id) if kind == "order" else id)


def own_page(target: str) -> str:
    """The only places that a visitor's own parameter can send them."""
    return target if _OWN_PAGE.fullmatch(target) else HOME
