"""The currencies and units that are known as such. Any other text after every number is a unit too."""

import re
from collections.abc import Iterable

PERCENT = "%"
# Each sign, with the codes of the currencies that are written so.
_SIGNS = {
    "US$": "USD",
    "R$": "BRL",
    "C$": "CAD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "S$": "SGD",
    "NT$": "TWD",
    "MX$": "MXN",
    "$": "USD",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "₫": "VND",
    "฿": "THB",
    "₴": "UAH",
    "₦": "NGN",
    "₱": "PHP",
    "₸": "KZT",
    "৳": "BDT",
    "円": "JPY",
    "元": "CNY TWD",
    "RMB": "CNY",
    "zł": "PLN",
    "Kč": "CZK",
    "kr": "SEK NOK DKK ISK",
    "Fr.": "CHF",
    "Rs": "INR",
    "Rs.": "INR",
    "Rp": "IDR",
}
_OTHER_CODES = "AED ARS BGN CLP COP EGP HUF KES KWD LKR MYR PKR QAR RON RSD SAR ZAR"
_MEANINGS = {sign: set(codes.split()) for sign, codes in _SIGNS.items()}
_MEANINGS |= {code: {code} for codes in [*_SIGNS.values(), _OTHER_CODES] for code in codes.split()}
_MEANINGS[PERCENT] = {PERCENT}
SYMBOL = "|".join(map(re.escape, sorted(_MEANINGS, key=len, reverse=True)))
ONE_LETTER_SYMBOLS = "".join(symbol for symbol in _MEANINGS if len(symbol) == 1)
# What may follow an amount, as in $12.5k, with its power of ten.
MULTIPLIERS = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}

_UNITS = """
    mg g kg kgs t oz lb lbs mm cm m km in ft yd mi miles ml cl dl l gal m2 m² sqm sqft ft² ha acres mph km/h kph m/s
    mpg kmpl km/kg °c °f kb mb gb tb w kw hp bhp kwh mwh hz khz mhz ghz kcal kj psi bar kpa hpa mg/dl mmol/l
    min mins minutes h hr hrs hours day days week weeks month months year years yrs
    mcg µg mv /h /hr /hour /day /wk /week /mo /month /yr /year
    kilo kilos grams pounds ounces stone inch inches feet metres meters litres liters
    eur usd gbp chf jpy euro euros dollar dollars yen cents k mn bn million billion cr dr
"""
_KNOWN_UNITS = frozenset(_UNITS.split())


def is_known_unit(text: str) -> bool:
    """Return whether it is a unit of measure. A capital alone is more often part of a code, as in the seat 12L."""
    return text.lower() in _KNOWN_UNITS and not (len(text) == 1 and text.isupper())


def may_be_one(symbols: Iterable[str]) -> bool:
    """Return whether one currency could be written with each of these symbols, as with $ and USD."""
    meanings = [_MEANINGS.get(symbol, {symbol}) for symbol in symbols]
    return not meanings or bool(set.intersection(*meanings))


def most_specific(symbols: Iterable[str]) -> str:
    """Return the symbol that stands for the fewest currencies, or "" if there is none."""
    return min(sorted(symbols), key=lambda symbol: len(_MEANINGS[symbol]), default="")
