from dependency_injector import providers

from settlement.domain.approval import ApprovalRule
from settlement.entrypoints.container.core import Core
from settlement.entrypoints.settings import FromEnvironment, Settings, read_settings


class ApprovalSettings(FromEnvironment):
    # Only the embedded set-up ever lets one person both propose and approve. This forbids it there too.
    require_second_person: bool = False


def _rule(settings: Settings) -> ApprovalRule:
    required = read_settings(ApprovalSettings).require_second_person
    return ApprovalRule(one_person_allowed=settings.embedded and not required)


approval_rule = providers.Factory(_rule, Core.settings)
