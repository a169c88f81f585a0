"""Booking a bank line in the console, and seeing it in the month's bank reconciliation."""

STATEMENT = "date,description,amount,balance,currency\n2026-03-02,<b>rent</b>,-5.00,95.00,USD\n2026-03-03,<b>rent</b>,-7.00,88.00,USD\n"


def test_a_line_is_booked_by_two_people_and_sets_a_rule_for_the_next(visitor):
    first, second = visitor("finance-1"), visitor("finance-2")
    first.upload("bank-statement", STATEMENT)
    assert "On the statement, not booked 12.00" in first.open("month-end", month="2026-03").text
    assert "Book this line" not in visitor("viewer").open("bank-lines").text

    page = first.open("bank-lines")
    action = page.tree.xpath("//tr[contains(., '<b>rent</b>')]//form/@action")[0]
    assert page.submit(action, kind="interest").status == 422
    proposed = page.submit(action, kind="other").submit(action, reason="The office")
    second.open(proposed.response.url.path.removeprefix("/console/")).submit("/approve")

    assert "Book bank line" in first.open("bank-lines").submit("/book-suggested").text
    assert "Undo the booking of bank line" in first.open("bank-bookings").submit("/undo").text
    items = first.open("month-end/bank", month="2026-03").text
    assert ("7.00" in items, "<b>rent</b>" in items, items.count("<b>")) == (True, True, 1)
