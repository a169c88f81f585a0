from tests.support.samples import a_contract, a_refund, a_sale


def test_a_refund_is_looked_at_only_until_it_is_settled(postgres_world):
    world = postgres_world

    def check():
        unsettled = world.do(lambda uow: uow.recorded_sales.with_unsettled_refunds())
        return unsettled, world.do(lambda uow: uow.tx.column("select refund_id from unchecked_refunds"))

    world.agree(a_contract())
    world.settle(a_refund(1000, id="early"), a_sale())
    world.record(a_refund(1000, id="late"))
    assert check() == check() == ([a_sale().key], ["late"])
    world.deliver()
    assert check() == ([], [])
