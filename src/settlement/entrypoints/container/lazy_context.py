"""Nested containers that are built when they are first used."""

from collections.abc import Callable, Iterator
from threading import RLock
from typing import Any, TypeVar, cast

from dependency_injector import containers, providers

C = TypeVar("C", bound=containers.DeclarativeContainer)


def context(kind: Callable[..., C], **given: object) -> C:
    """A nested container has its providers as attributes. Typed so, `app.payouts.service()` is checked."""
    return cast(C, _DeclaredContext(kind, given))


class _DeclaredContext(providers.Provider[Any]):
    """In a container's class. An attribute stands for that provider in each instance, and builds nothing."""

    def __init__(self, kind: Callable[..., containers.Container], given: dict[str, object]) -> None:
        self._kind, self._given = kind, given
        super().__init__()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.provided, name).call()

    def __deepcopy__(self, memo: Any) -> providers.Provider[Any]:
        """The library makes an instance of a container by copying the providers of its class."""
        return _LazyContext(self._kind, providers.deepcopy(self._given, memo))


class _LazyContext(providers.Provider[Any]):
    """In an instance."""

    def __init__(self, kind: Callable[..., containers.Container], given: dict[str, object]) -> None:
        self._kind, self._given = kind, given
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
                self._built = self._built or self._kind(**self._given)
        return self._built

    @property
    def related(self) -> Iterator[providers.Provider[Any]]:
        """Through these, the library finds the resources to shut down."""
        if self._built:
            yield from self._built.providers.values()
