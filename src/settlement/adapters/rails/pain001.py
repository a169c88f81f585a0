"""ISO 20022 customer credit transfer initiation, in versions 03 and 09."""

import re
from typing import Literal, NamedTuple
from unicodedata import normalize
from xml.etree.ElementTree import Element, SubElement, indent, tostring
from zoneinfo import ZoneInfo

from anyascii import anyascii
from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings

from settlement.adapters.rails import needed
from settlement.application.ports.rail import BankFile, FileRail, Transfer, TransferOrder
from settlement.domain.errors import Invalid, Phrase
from settlement.domain.money import Money
from settlement.domain.payouts.sellers import IBAN, compact, has_right_check_digits

Version = Literal["03", "09"]

# The schema allows 140, but SEPA takes 70.
MAX_NAME_LENGTH = 70
_BIC = re.compile("[A-Z]{6}[A-Z2-9][A-NP-Z0-9]([A-Z0-9]{3})?")
_NOT_IN_SEPA = re.compile(r"[^A-Za-z0-9/?:().,'+ -]")


class Party(NamedTuple):
    name: str
    bank_code: str  # a BIC, or a national code such as 004
    account_number: str

    @property
    def written_name(self) -> str:
        return " ".join(normalize("NFC", self.name).split())[:MAX_NAME_LENGTH].rstrip()

    def in_sepa_characters(self) -> "Party":
        latin = anyascii(normalize("NFC", self.name)).replace("&", "+")
        # A slash may not start or end a text, or be doubled.
        return self._replace(name=re.sub("/+", "/", _NOT_IN_SEPA.sub(" ", latin)).strip("/ "))

    @property
    def fault(self) -> str | None:
        if not self.written_name or not self.written_name.isprintable():
            return Phrase("the name is empty, or has a character that a bank file cannot hold")
        if not re.fullmatch("[A-Za-z0-9]{1,35}", self.bank_code):
            return Phrase("the bank code is neither a BIC nor a national code")
        if not re.fullmatch("[A-Z0-9]{1,34}", self.account_number):
            return Phrase("the account number is not up to 34 digits and capital letters")
        if IBAN.fullmatch(self.account_number) and not has_right_check_digits(self.account_number):
            return Phrase("the IBAN's check digits are wrong")
        return None


class PayerSettings(BaseSettings):
    payer_name: str | None = None
    payer_bank_code: str | None = None
    payer_account_number: SecretStr | None = None
    payer_service_level: str | None = Field(None, pattern="^[A-Z]{4}$")


def pain001_rail(version: Version, settings: PayerSettings, zone: ZoneInfo) -> FileRail:
    number = compact(needed("PAYER_ACCOUNT_NUMBER", settings.payer_account_number).get_secret_value())
    name = needed("PAYER_NAME", settings.payer_name)
    payer = Party(name, needed("PAYER_BANK_CODE", settings.payer_bank_code).upper(), number)
    if payer.fault:
        raise Invalid("SETTLEMENT_PAYER_*", payer.fault)
    return Pain001(version, payer, zone, settings.payer_service_level)


class Pain001(FileRail):
    def __init__(self, version: Version, payer: Party, zone: ZoneInfo, service_level: str | None) -> None:
        self.name = f"pain.001.001.{version}"
        self._version = version
        self._payer = payer
        self._zone = zone
        self._service_level = service_level

    def objection_to(self, transfer: Transfer) -> str | None:
        if self._service_level == "SEPA" and not _is_sepa(transfer):
            return Phrase("SEPA carries only EUR, to an IBAN")
        return _payee(transfer).fault

    def write(self, order: TransferOrder) -> BankFile:
        created = order.created_at.astimezone(self._zone)
        payer = self._payer.in_sepa_characters() if any(map(_is_sepa, order.transfers)) else self._payer
        document = Element("Document", xmlns=f"urn:iso:std:iso:20022:tech:xsd:{self.name}")
        message = _add(document, "CstmrCdtTrfInitn")
        header = _add(message, "GrpHdr")
        _add(header, "MsgId", order.run_id)
        _add(header, "CreDtTm", created.isoformat(timespec="seconds"))
        _add_totals(header, order)
        _add(header, "InitgPty/Nm", payer.written_name)

        payment = _add(message, "PmtInf")
        _add(payment, "PmtInfId", order.run_id)
        _add(payment, "PmtMtd", "TRF")
        # A statement line for each transfer, so that reconciliation finds its reference.
        _add(payment, "BtchBookg", "false")
        _add_totals(payment, order)
        if self._service_level:
            _add(payment, "PmtTpInf/SvcLvl/Cd", self._service_level)
        pay_on = max(order.pay_on, created.date())  # banks refuse a day in the past
        _add(payment, "ReqdExctnDt" if self._version == "03" else "ReqdExctnDt/Dt", pay_on.isoformat())
        _add_party(payment, "Dbtr", payer)
        self._add_bank(payment, "DbtrAgt", payer)
        # The seller must receive the amount on the statement, so charges are ours.
        _add(payment, "ChrgBr", "SLEV" if self._service_level == "SEPA" else "DEBT")
        for transfer in order.transfers:
            self._add_transfer(_add(payment, "CdtTrfTxInf"), transfer)
        indent(document)
        return BankFile(
            f"{order.run_id}.xml", "application/xml", tostring(document, "UTF-8", xml_declaration=True)
        )

    def _add_transfer(self, item: Element, transfer: Transfer) -> None:
        _add(item, "PmtId/EndToEndId", transfer.reference)
        amount = Money(transfer.amount, transfer.currency)
        _add(item, "Amt/InstdAmt", f"{amount.major:f}").set("Ccy", amount.currency)
        self._add_bank(item, "CdtrAgt", _payee(transfer))
        _add_party(item, "Cdtr", _payee(transfer))
        _add(item, "RmtInf/Ustrd", transfer.reference)

    def _add_bank(self, parent: Element, role: str, party: Party) -> None:
        bic = "BIC" if self._version == "03" else "BICFI"
        how = bic if _BIC.fullmatch(party.bank_code) else "ClrSysMmbId/MmbId"
        _add(parent, f"{role}/FinInstnId/{how}", party.bank_code)


def _is_sepa(transfer: Transfer) -> bool:
    """Banks send euros to an IBAN by SEPA, whether or not the file asks for it."""
    return transfer.currency == "EUR" and bool(IBAN.fullmatch(transfer.account_number))


def _payee(transfer: Transfer) -> Party:
    payee = Party(transfer.account_holder, transfer.bank_code, transfer.account_number)
    return payee.in_sepa_characters() if _is_sepa(transfer) else payee


def _add_party(parent: Element, role: str, party: Party) -> None:
    _add(parent, f"{role}/Nm", party.written_name)
    how = "IBAN" if IBAN.fullmatch(party.account_number) else "Othr/Id"
    _add(parent, f"{role}Acct/Id/{how}", party.account_number)


def _add_totals(parent: Element, order: TransferOrder) -> None:
    _add(parent, "NbOfTxs", str(len(order.transfers)))
    _add(parent, "CtrlSum", f"{sum(Money(t.amount, t.currency).major for t in order.transfers):f}")


def _add(parent: Element, path: str, text: str | None = None) -> Element:
    for tag in path.split("/"):
        parent = SubElement(parent, tag)
    parent.text = text
    return parent
