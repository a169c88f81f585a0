"""What is shown of an audit record. It is chained, so one from before encryption keeps its numbers for good."""

from collections.abc import Mapping

from settlement.application.operations.views import AuditRecord
from settlement.domain.secrecy import kept_file_name, kept_reason, without_resident_number

_FILE = "file/"
_MASKS = {"business_number": without_resident_number, "name": kept_file_name}


def with_numbers_masked(record: AuditRecord) -> AuditRecord:
    return record._replace(
        subject=kept_file_name(record.subject) if record.subject.startswith(_FILE) else record.subject,
        reason=kept_reason(record.reason),
        details={field: _masked(field, value) for field, value in record.details.items()},
    )


def _masked(field: str, value: object) -> object:
    if isinstance(value, Mapping):
        return {inner: _masked(inner, each) for inner, each in value.items()}
    if isinstance(value, list):
        return [_masked(field, each) for each in value]
    if isinstance(value, str) and not field.endswith(("_id", "_ids")):
        return _MASKS.get(field, kept_reason)(value)
    return value
