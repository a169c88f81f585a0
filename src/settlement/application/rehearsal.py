"""A unit of work for seeing what a use case would do."""

from typing import Any, Self

from settlement.application.ports.unit_of_work import UnitOfWork


class NeverCommitted:
    def __init__(self, uow: UnitOfWork) -> None:
        self._uow = uow

    def __enter__(self) -> Self:
        self._uow.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._uow.__exit__(*error)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._uow, name)

    def commit(self) -> None:
        pass
