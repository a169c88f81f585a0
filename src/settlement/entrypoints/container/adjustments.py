from dependency_injector import providers

from settlement.entrypoints.container.core import Core
from settlement.entrypoints.container.parts import Parts


class Adjustments(Core):
    adjustments_parts = providers.Factory(Parts)
