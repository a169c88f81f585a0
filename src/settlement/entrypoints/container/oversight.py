from dependency_injector import providers

from settlement.entrypoints.container.core import Core
from settlement.entrypoints.container.parts import Parts


class Oversight(Core):
    oversight_parts = providers.Factory(Parts)
