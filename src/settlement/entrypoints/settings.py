"""Settings come from the environment, each as SETTLEMENT_<NAME>."""

import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from settlement.application.payouts.policy import LEASE
from settlement.domain.checkout.orders import Bearer
from settlement.domain.errors import Invalid
from settlement.domain.ledger import Account
from settlement.domain.payouts.deadline import MAX_DAYS, CountedFrom, Deadline
from settlement.domain.settling.contracts import parse_rate
from settlement.domain.settling.sales import RefundRule

PREFIX = "SETTLEMENT_"
S = TypeVar("S", bound=BaseSettings)
Rate = Annotated[Fraction, PlainValidator(parse_rate)]
# As statements show them, which often cut a name short.
GATEWAY_NAMES = "토스페이,tosspay,stripe,adyen,이니시스,inicis,케이씨피,nhnkcp,나이스페이,nicepay"


def _rates(value: object) -> object:
    return re.split(r"(?<=%)[, ]+", value.strip()) if isinstance(value, str) else value


def _words(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+|\[?([0-9a-f.]*:){2,}[0-9a-f.]*\]?", text, re.IGNORECASE | re.ASCII):
        raise ValueError(f"{text!r} must be a host alone, with no scheme, port or wildcard")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?/?", text, re.ASCII):
        raise ValueError("must be a scheme and a host, with no path, such as https://money.shop.example")
    return text.removesuffix("/")


Host = Annotated[str, AfterValidator(_host)]


class Settings(BaseSettings):
    """A gateway or a rail has settings of its own, in its package."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    database_url: SecretStr | None = None
    # Not under the working folder: a command run from elsewhere must find the same books.
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".local" / "share" / "settlement")
    encryption_key: SecretStr | None = None
    retired_encryption_keys: SecretStr | None = None  # with commas between them
    frozen_after_seconds: int = Field(30, ge=3, le=3600)
    request_timeout_seconds: int = Field(30, ge=1, le=60)
    timezone: ZoneInfo = ZoneInfo("Asia/Seoul")

    kafka_bootstrap_servers: str | None = None
    kafka_prefix: str = Field("", pattern=r"^[\w.-]*$")
    kafka_partitions: int = Field(6, ge=1, le=1000)
    kafka_replication_factor: int = Field(-1, ge=-1)
    kafka_session_timeout_seconds: int = Field(45, ge=6)
    kafka_options: dict[str, SecretStr] = Field(default_factory=dict)

    retention_days: int = Field(7, ge=1)
    alarm_webhook_url: SecretStr | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] | None = None
    # Makes a command act as this key's holder, with that role. Otherwise it acts as the OS user.
    api_key: SecretStr | None = None

    gateway: str | None = None  # one that container/plugins.py registers
    order_expiry_minutes: int = Field(30, ge=1, le=60 * 24 * 60)
    order_completion_days: int = Field(14, ge=0, le=365)
    chargebacks_borne_by: Bearer = Bearer.SELLER
    refund_rule: RefundRule = "pro_rata"
    payment_max_attempts: int = Field(1, ge=1, le=100)
    payment_concurrency: int = Field(128, ge=1, le=1000)
    payment_lease_seconds: float | None = Field(None, gt=0, le=3600)
    payment_escalation_minutes: int = Field(15, ge=1, le=60 * 24 * 7)

    payout_rail: str | None = None
    payout_draft_daily: bool = True
    payout_lease_seconds: float = Field(LEASE.total_seconds(), ge=1, le=86_400)
    payout_discrepancy_threshold: Decimal = Field(Decimal(0), ge=0)
    payout_deadline_days: int = Field(Deadline().days, ge=0, le=MAX_DAYS)
    payout_deadline_from: CountedFrom = Deadline().counted_from

    # Only the embedded set-up ever lets one person both propose and approve. This forbids it there too.
    require_second_person: bool = False
    second_factor: bool = True  # for finance and admin, in the console

    completion_days: int = Field(30, ge=0, le=3650)
    gateway_fee_rates: Annotated[list[Rate], NoDecode, BeforeValidator(_rates)] = Field(default_factory=list)
    gateway_fee_fixed: Decimal = Field(Decimal(0), ge=0, le=10**9)
    gateway_fee_vat_rate: Rate = Field(Fraction(0), validate_default=False)
    gateway_deposit_names: str = GATEWAY_NAMES

    webhook_private_hosts: Annotated[list[Host], NoDecode, BeforeValidator(_words)] = Field(
        default_factory=list
    )
    webhook_timeout_seconds: float = Field(15, ge=1, le=60)

    public_url: Annotated[str, AfterValidator(_origin)] | None = None  # where sellers' browsers reach us
    company_name: str | None = None  # heads each statement
    account_codes: dict[Account, str] = Field(default_factory=dict)  # the accounting package's own

    outbox_mode: Literal["relay", "debezium"] = "relay"
    outbox_resend_after_seconds: int = Field(300, ge=1, le=86_400)

    schema_registry_url: SecretStr | None = None

    @property
    def debezium(self) -> bool:
        return self.outbox_mode == "debezium"

    @property
    def embedded(self) -> bool:
        return self.database_url is None


def read_settings(kind: type[S]) -> S:
    try:
        return kind(_env_prefix=PREFIX, _env_ignore_empty=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(PREFIX + "_".join(map(str, first["loc"])).upper(), first["msg"]) from None
    except SettingsError as error:
        raise Invalid("settings", "{problem}; it must be JSON", problem=str(error)) from None
