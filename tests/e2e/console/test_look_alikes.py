"""Confirming a look-alike id in the console."""

HEADER = "order_id,seller_id,amount,currency,completed_at\n"


def test_an_upload_with_a_look_alike_is_taken_only_with_the_box_ticked_and_is_then_listed(visitor):
    finance = visitor("finance-1")

    def upload(order_id, **ticked):
        file = f"{HEADER}{order_id},김하나 상점,10000,KRW,2026-03-18".encode("cp949")
        return finance.upload("orders", file, **ticked)

    assert "New: 1" in upload("000732").notice
    assert "732 is new, but looks like order 000732" in upload("732").notice
    assert "No stored ids look alike" in finance.open("look-alikes").text

    assert "New: 1" in upload("732", confirm_new_ids="on").notice
    assert "Order 000732 732" in finance.open("look-alikes").text
