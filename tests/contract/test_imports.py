from settlement.domain.imports import ImportKind


def test_imports_of_every_kind_share_one_series_and_are_paged_either_way(world):
    with world.begin() as uow:
        first, second, third = (uow.imports.add(kind, f"{kind}.csv", "ann") for kind in ImportKind)
        uow.imports.count(second, 5, 3)
        uow.imports.mark_withdrawn(second, "bob")

        found = uow.imports.get(second)
        assert (found.file, found.rows, found.added) == ("bank_statement.csv", 5, 3)
        assert (found.withdrawn_by, found.withdrawn_at) == ("bob", world.clock.now())
        assert [each.id for each in uow.imports.page(first, 1)] == [second]
        assert [each.id for each in uow.imports.page(0, 2, newest_first=True)] == [third, second]
        assert [each.id for each in uow.imports.page(second, 9, newest_first=True)] == [first]
        assert uow.imports.get(third + 1) is None
