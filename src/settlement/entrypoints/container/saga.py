from dependency_injector import providers

from settlement.entrypoints.container.core import Core
from settlement.entrypoints.container.parts import Parts


class Saga(Core):
    saga_parts = providers.Factory(Parts)
