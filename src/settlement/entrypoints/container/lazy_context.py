"""Nested containers that are imported and built when they are first used."""

from collections.abc import Iterator
from pkgutil import resolve_name
from threading import RLock
from typing import Any

from dependency_injector import containers, providers


def context(path: str, **given: object) -> Any:
    """A nested container has its providers as attributes. Annotated as its class, `app.payouts.service()` is checked."""
    return _DeclaredContext(f"settlement.entrypoints.container.{path}", given)


class _DeclaredContext(providers.Provider[Any]):
    """In a container's class. An attribute stands for that provider in each instance, and builds nothing."""

    def __init__(self, path: str, given: dict[str, object]) -> None:
        self._path, self._given = path, given
        super().__init__()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.provided, name).call()

    def __deepcopy__(self, memo: Any) -> providers.Provider[Any]:
        """The library makes an instance of a container by copying the providers of its class."""
        return _LazyContext(self._path, providers.deepcopy(self._given, memo))


class _LazyContext(providers.Provider[Any]):
    """In an instance."""

    def __init__(self, path: str, given: dict[str, object]) -> None:
        self._path, self._given = path, given
        self._built: containers.Container | None = None
        self._building = RLock()
        super().__init__()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self(), name)

    def _provide(self, args: object, kwargs: object) -> containers.Container:
        if self._built is None:
            with self._building:
                self._built = self._built or resolve_name(self._path)(**self._given)
        return self._built

    @property
    def related(self) -> Iterator[providers.Provider[Any]]:
        """Through these, the library finds the resources to shut down."""
        if self._built:
            yield from self._built.providers.values()
