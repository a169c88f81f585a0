"""Imports that wait for their first use, so that a command loads only what it runs.

They are here because adapters and entrypoints both need them, and adapters do not import one another.
"""

import builtins
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from threading import Lock
from types import SimpleNamespace
from typing import Any

_redirecting = Lock()
_waiting: list[tuple[str, "_StandIn"]] = []


@contextmanager
def lazy_imports(importer: str) -> Iterator[None]:
    """Each name that the block imports is loaded when it is first called, or an attribute of it is read.

    `importer` is the module's `__name__`. Type checkers and the import linter see ordinary imports.
    It suits modules, functions and classes that are only called. Import a constant, a base class or
    an exception as usual: until its first use, the name holds a stand-in.
    """

    def defer(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if not globals or globals.get("__name__") != importer:  # another thread's import
            return at_once(name, globals, locals, fromlist, level)

        def load(member: str | None) -> object:
            module = at_once(name, globals, None, [member] if member else [], level)
            return getattr(module, member) if member else module

        def stand_in(member: str | None) -> _StandIn:
            _waiting.append((importer, made := _StandIn(partial(load, member), globals)))
            return made

        return SimpleNamespace(**{each: stand_in(each) for each in fromlist}) if fromlist else stand_in(None)

    with _redirecting:
        at_once, builtins.__import__ = builtins.__import__, defer
        try:
            yield
        finally:
            builtins.__import__ = at_once


def on_first_use(build: Callable[[], object]) -> Any:
    """Stands in for what `build` gives, until it is called or an attribute of it is read."""
    return _StandIn(build, {})


def finish_imports(packages: Sequence[str]) -> None:
    """Load all that the modules of these packages have put off."""
    for importer, stand_in in _waiting:  # which grows as they load
        if importer.startswith(tuple(packages)):
            stand_in._loaded()


class _StandIn:
    def __init__(self, load: Callable[[], object], namespace: dict[str, object]) -> None:
        self.__load = load
        self.__namespace = namespace
        self.__real: Any = None

    def _loaded(self) -> Any:
        if self.__real is None:
            self.__real = real = self.__load()
            self.__namespace |= {name: real for name, held in self.__namespace.copy().items() if held is self}
        return self.__real

    def __call__(self, /, *arguments: object, **named: object) -> Any:
        return self._loaded()(*arguments, **named)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # a library asks what kind of thing this is, which is no use of it
            raise AttributeError(name)
        return getattr(self._loaded(), name)

    def __deepcopy__(self, _: object) -> "_StandIn":
        return self
