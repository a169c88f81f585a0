"""Changes that need a second person. It stands on the kinds that the other contexts have registered."""

from dependency_injector import containers, providers

from settlement.application.proposals.service import ProposalService
from settlement.entrypoints.container.registrations import Registrations


class ProposalsContainer(containers.DeclarativeContainer):
    core = providers.DependenciesContainer()
    registered = providers.Dependency(Registrations)

    service = providers.ThreadSafeSingleton(
        ProposalService,
        core.begin.provider,
        core.snapshot.provider,
        registered.provided.kinds,
        core.approval_rule,
    )
