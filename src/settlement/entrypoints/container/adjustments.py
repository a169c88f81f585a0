from dependency_injector import providers

from settlement.entrypoints.container import approvals
from settlement.entrypoints.container.core import Core
from settlement.entrypoints.container.parts import Parts


class Adjustments(Core):
    approval_rule = approvals.approval_rule
    adjustments_parts = providers.Factory(Parts)
