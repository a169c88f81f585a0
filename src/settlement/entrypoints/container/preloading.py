"""A command imports a store, a context or a slow library when it first needs it. A server does not wait."""

from importlib import import_module
from pkgutil import walk_packages

# Not gateways or rails: the one that is set is imported when it is connected.
OUR_PACKAGES = (
    "settlement.adapters.files",
    "settlement.adapters.kafka",
    "settlement.adapters.postgres",
    "settlement.entrypoints.container",
)
MODULES = (
    "settlement.adapters.metrics",
    "settlement.adapters.passwords",
    "holidays",
    "structlog",
    "xlsxwriter",
)


def import_everything() -> None:
    for name in MODULES:
        import_module(name)
    for package in OUR_PACKAGES:
        for found in walk_packages(import_module(package).__path__, f"{package}."):
            if ".migrations." not in found.name:  # Alembic runs those
                import_module(found.name)
