"""The signs that people write beside amounts, and the currencies that each can stand for."""

from settlement.domain.currencies import DECIMALS

_CODES_BY_SIGNS = {
    "₩ 원 WON": "KRW",
    "\\": "KRW JPY",  # Korean and Japanese code pages keep their sign where ASCII has the backslash
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP BRL",
    "US$ 달러": "USD",
    "R$": "BRL",
    "A$ AU$": "AUD",
    "C$ CA$": "CAD",
    "NZ$": "NZD",
    "S$": "SGD",
    "HK$": "HKD",
    "NT$": "TWD",
    "MX$": "MXN",
    "€ 유로": "EUR",
    "£": "GBP EGP GIP FKP SHP",
    "¥": "JPY CNY",
    "円 엔 JP¥": "JPY",
    "元": "CNY TWD HKD",
    "위안 RMB CN¥": "CNY",
    "₹": "INR",
    "RS": "INR PKR LKR NPR",
    "₫ Đ": "VND",
    "฿": "THB",
    "₱": "PHP",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "₴": "UAH",
    "₦": "NGN",
    "RP": "IDR",
    "RM": "MYR",
    "R": "ZAR",
    "FR": "CHF",
    "KR": "SEK NOK DKK ISK",
    "ZŁ": "PLN",
    "KČ": "CZK",
    "FT": "HUF",
}
_CURRENCIES = {code: [code] for code in DECIMALS} | {
    sign: codes.split() for signs, codes in _CODES_BY_SIGNS.items() for sign in signs.split()
}


def currencies_written(sign: str) -> list[str]:
    """Empty if the text is no currency's sign or code."""
    return _CURRENCIES.get(sign.strip().upper().removesuffix("."), [])
