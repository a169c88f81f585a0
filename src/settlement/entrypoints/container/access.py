"""Keys and people, and who a command acts as."""

import os
import pwd

from dependency_injector import containers, providers
from pydantic import SecretStr

from settlement.adapters.authenticator import TotpAuthenticator
from settlement.application.access.ports import Passwords
from settlement.application.access.service import AccessService
from settlement.domain.access import Principal, Role
from settlement.domain.approval import OS_USER
from settlement.domain.errors import Forbidden
from settlement.domain.second_factor import FactorRule


def _passwords() -> Passwords:
    from settlement.adapters.passwords import Argon2Passwords  # few commands need it

    return Argon2Passwords()


def _command_user(access: AccessService, key: SecretStr | None) -> Principal:
    """Whoever can run commands holds the database's password, so a key is not demanded."""
    if key is None:
        return Principal(OS_USER + _user_name(), Role.ADMIN)
    if holder := access.key_holders([key.get_secret_value()])[0]:
        return holder
    raise Forbidden("SETTLEMENT_API_KEY is not a valid key", code="unknown_key")


def _user_name() -> str:
    """By the process's user id. LOGNAME and USER are whatever the caller sets."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # as in a container run with a bare number
        return str(os.getuid())


class AccessContainer(containers.DeclarativeContainer):
    config = providers.Configuration()
    core = providers.DependenciesContainer()

    passwords = providers.ThreadSafeSingleton(_passwords)
    factor_rule = providers.Factory(FactorRule, config.second_factor)
    service = providers.ThreadSafeSingleton(
        AccessService,
        core.begin.provider,
        core.snapshot.provider,
        passwords.provider,
        providers.Factory(TotpAuthenticator),
        factor_rule,
    )
    command_user = providers.Callable(_command_user, service, config.api_key)
