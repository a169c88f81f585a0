"""Ids on their way in. A door that can make a new one admits it; a look-up resolves it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple, TypeVar

from settlement.application.errors import BadFile, FileProblem
from settlement.application.ports.unit_of_work import UnitOfWork
from settlement.domain.errors import Phrase, Refusal
from settlement.domain.ids import (
    IdKind,
    LookAlikeId,
    LookAlikes,
    ScopedId,
    composed,
    ids_of_line,
    stored_spelling,
)
from settlement.domain.settling.sales import SaleKey

Row = TypeVar("Row", bound=Any)  # a dataclass that holds each id in a field named for its kind: order_id
MaybeId = TypeVar("MaybeId", str, str | None)


class AdmittedIds(NamedTuple):
    respelled: dict[ScopedId, str]  # only those that are stored otherwise than they were sent
    refused: dict[ScopedId, LookAlikeId]
    # Any other is new to the books, and a rival who brings it waits for this transaction, unless it is a seller's.
    met_before: set[ScopedId]

    def spelling(self, sent: ScopedId) -> str:
        """What to store. Raises `LookAlikeId`, and then the caller must roll back."""
        if sent in self.refused:
            raise self.refused[sent]
        return self.respelled.get(sent, sent.id)

    def sort_out(
        self, rows: Mapping[int, Row], ids_of: Callable[[Row], Sequence[ScopedId]]
    ) -> tuple[dict[int, Row], dict[int, Refusal]]:
        """The rows that may be recorded, with their ids as stored; and why the others may not."""
        if not self.respelled and not self.refused:
            return dict(rows), {}
        admitted: dict[int, Row] = {}
        refusals: dict[int, Refusal] = {}
        for place, row in rows.items():
            ids = ids_of(row)
            if refusal := next((self.refused[id] for id in ids if id in self.refused), None):
                refusals[place] = refusal
            else:
                admitted[place] = respelled(row, ids, self.respelled)
        return admitted, refusals


def admit_ids(
    uow: UnitOfWork, ids: Iterable[ScopedId], actor: str, *, confirm_new_ids: bool = False
) -> AdmittedIds:
    """Make the ids known, but for those that only look like a known or an earlier one."""
    likenesses = {sent: sent.likeness for sent in ids}
    first, known = _claim(uow, likenesses, composed)
    admitted = AdmittedIds({}, {}, {sent for sent, likeness in likenesses.items() if likeness in known})
    confirmed = defaultdict(list)
    for sent, likeness in likenesses.items():
        if sent.id in (spellings := known.get(likeness) or [first[likeness]]):
            continue
        spelling = stored_spelling(sent.id, spellings)
        if spelling is None and confirm_new_ids:
            spelling = composed(sent.id)
            confirmed[likeness].append(spelling)
            known[likeness] = [*spellings, spelling]
        if spelling is None:
            admitted.refused[sent] = LookAlikeId(sent, spellings[0])
        elif spelling != sent.id:
            admitted.respelled[sent] = spelling
    if confirmed:
        uow.known_ids.add_look_alikes(confirmed)
        uow.audit.write(actor, "ids.confirmed_new", "ids", details={"ids": [known[k] for k in confirmed]})
    return admitted


def admit_rows(
    uow: UnitOfWork,
    rows: Mapping[int, Row],
    ids_of: Callable[[Row], Sequence[ScopedId]],
    actor: str,
    confirm_new_ids: bool,
) -> tuple[dict[int, Row], dict[int, Refusal]]:
    ids = chain.from_iterable(map(ids_of, rows.values()))
    return admit_ids(uow, ids, actor, confirm_new_ids=confirm_new_ids).sort_out(rows, ids_of)


def admit_file(
    uow: UnitOfWork,
    name: str,
    by_line: Mapping[int, Row],
    ids_of: Callable[[Row], Sequence[ScopedId]],
    key_of: Callable[[Row], Hashable],
    actor: str,
    confirm_new_ids: bool,
) -> dict[int, Row]:
    """All rows, or `BadFile`. No key may come twice, which two spellings could hide from the file's reader."""
    admitted, refusals = admit_rows(uow, by_line, ids_of, actor, confirm_new_ids)
    problems = [FileProblem.of(line, refusal) for line, refusal in refusals.items()]
    first_at: dict[Hashable, int] = {}
    for line, row in admitted.items():
        if (earlier := first_at.setdefault(key_of(row), line)) != line:
            problems.append(FileProblem(line, None, Phrase("is on line {line} too", line=earlier)))
    if problems:
        raise BadFile(name, problems)
    return admitted


def respelled(row: Row, ids: Iterable[ScopedId], spellings: Mapping[ScopedId, str]) -> Row:
    changes = {f"{id.kind}_id": spellings[id] for id in ids if spellings.get(id, id.id) != id.id}
    return replace(row, **changes) if changes else row


def remember_ids(uow: UnitOfWork, ids: Iterable[ScopedId]) -> None:
    """Make ids known that another part of the books already holds, exactly as they are."""
    likenesses = {held: held.likeness for held in ids}
    first, known = _claim(uow, likenesses, str)
    further = defaultdict(list)
    for held, likeness in likenesses.items():
        if held.id not in (known.get(likeness) or [first[likeness]]):
            further[likeness].append(held.id)
    if further:
        uow.known_ids.add_look_alikes(further)


def _claim(
    uow: UnitOfWork, likenesses: Mapping[ScopedId, str], spell: Callable[[str], str]
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Each likeness's first id, which takes it if it is free; and the stored ids of those that were not."""
    exclusive: dict[str, str] = {}
    shared: dict[str, str] = {}
    # A long file that brings a new seller must not hold up that seller's other sales.
    seller = IdKind.SELLER
    for (kind, id, _), likeness in likenesses.items():
        (shared if kind is seller else exclusive).setdefault(likeness, id if id.isascii() else spell(id))
    return exclusive | shared, uow.known_ids.claim(exclusive, shared) if likenesses else {}


def resolve_ids(uow: UnitOfWork, ids: Iterable[ScopedId]) -> dict[ScopedId, str]:
    """Each id as it is stored, or as it would be. It writes nothing, and ASCII costs no statement."""
    resolved = {sent: sent.id for sent in ids}
    if unsure := {sent: sent.likeness for sent in resolved if not sent.id.isascii()}:
        known = uow.known_ids.spellings(set(unsure.values()))
        for sent, likeness in unsure.items():
            resolved[sent] = stored_spelling(sent.id, known.get(likeness, ())) or composed(sent.id)
    return resolved


def resolve_id(uow: UnitOfWork, kind: IdKind, id: MaybeId, *within: str) -> MaybeId:
    """None, such as a filter that is not set, stays None."""
    if id is None:
        return id
    sent = ScopedId(kind, id, within)
    return resolve_ids(uow, [sent])[sent]


def resolve_sale_key(uow: UnitOfWork, key: SaleKey) -> SaleKey:
    ids = ids_of_line(*key)
    return SaleKey._make(map(resolve_ids(uow, ids).__getitem__, ids))


def stored_look_alikes(uow: UnitOfWork, after: str, limit: int) -> list[LookAlikes]:
    """A page of those that were confirmed as new, or recorded by a release that did not ask."""
    return [LookAlikes.of(*found) for found in uow.known_ids.look_alikes(after, limit).items()]
