"""Personal data is found from its values, and other columns are left alone."""

import numpy as np
import polars as pl
import pytest

import glassnet
from glassnet.data.from_frame import as_table
from glassnet.data.targets import Targets
from glassnet.preprocessing.personal import is_amount, may_be_personal, personal_data_in


def cells_like(pattern, count=60):
    """In a pattern, # is any digit, N a digit from 2, and * a word."""
    random = np.random.default_rng(0)
    choices = {"#": list("0123456789"), "N": list("23456789"), "*": ["kim", "lee", "ortiz", "novak", "okoro", "sato"]}
    return ["".join(random.choice(choices.get(each, [each])) for each in pattern) for _ in range(count)]


def found_in(cells, name="c"):
    return personal_data_in(as_table({name: cells}).columns[0]) or ""


PERSONAL = {
    "e-mail": ["*.*@example.com", "* * <*##@mail.co.uk>", "*＠example.jp", "* [at] example [dot] com", "*@пример.рф"],
    "phone": [
        *["(N##) ###-####", "N##.###.####", "+1-N##-###-####x###", "+1N#########", "+1-555-####", "N##–####"],
        *["+44 (0)20 #### ####", "07### ######", "07#########", "06.##.##.##.##", "030/#######", "6## ## ## ##"],
        *["+34 6## ### ###", "+7 9## ###-##-##", "9#### #####", "090-####-####", "call me on N## ### #### today"],
    ],
    "identity": ["N##-##-####", "N### #### ####", "QQ######C"],
    "card": ["4### #### #### ####", "DE## #### #### #### #### ##"],
    "IP": ["1N.1##.1#.##", "2001:db8::#a#f:###"],
    "street": ["N## * Street", "N## N. * Ave, Apt #", "*straße N#", "N# rue de *"],
}
NOT_PERSONAL = [
    *["20##-0N-1#", "0N.0N.20##", "0N-0N-2021 1#:3#", "2021-03-04 0N:1#:2#.### +0100", "202N0N1#1#3#", "16########"],
    *["0####-####", "N,###,###.##", "N ### ### ###", "+N#.########", "0.#########", "+N ### ###", "N#######0000"],
    *["N########", "N.#.#.#", "N###-N###", "SKU-####-###", "4 Wheel Drive", "*@2x.png", "N @ N.##", "N## sq ft"],
    *["N#.######, -N#.######", "N bed * house close to town"],
]


@pytest.mark.parametrize(("kind", "pattern"), [(kind, each) for kind in PERSONAL for each in PERSONAL[kind]])
def test_personal_text_is_found_even_in_some_cells(kind, pattern):
    cells = cells_like(pattern)
    assert kind in found_in(cells * 4)
    assert kind in found_in([*cells, *["by post", "none", ""] * 60])
    assert all(map(may_be_personal, cells))


@pytest.mark.parametrize("pattern", NOT_PERSONAL)
def test_other_text_is_not(pattern):
    assert not found_in(cells_like(pattern) * 4)


@pytest.mark.parametrize("pattern", ["N#########", "1N#########", "447#########", "49151########"])
def test_phone_numbers_held_as_numbers(pattern):
    numbers = np.array(cells_like(pattern) * 4, np.int64)
    assert "phone" in found_in(numbers)
    assert "phone" in found_in(np.append(numbers, [np.nan, 0] * 50))
    assert not found_in(numbers, "revenue")


def test_numbers_that_only_a_name_or_a_check_digit_tells_apart():
    short = np.array(cells_like("6########"), np.int64)
    assert (bool(found_in(short)), bool(found_in(short, "Mobile No"))) == (False, True)
    cards = [4111111111111111, 4012888888881881, 5555555555554444, 5105105105105100, 378282246310005, 6011111111111117]
    assert "card" in found_in(cards)
    assert not found_in([each + 1 for each in cards])
    barcodes = [4006381333931, 9780306406157, 5901234123457, 9780140449136, 9780262033848, 9780131103627]
    assert not found_in(barcodes)


def test_amounts_and_a_few_codes_are_not():
    random = np.random.default_rng(0)
    assert not found_in(random.lognormal(22, 1, 500).astype(np.int64))
    assert not found_in(random.integers(10**9, 10**10, 500))
    assert not found_in([4155550123, 4155550987, 6175550111] * 50)
    assert not found_in(["10.2.0.1", "10.2.1.7", "11.0.0.3"] * 50)


@pytest.mark.parametrize(
    "pattern", ["N## * Grove, Leeds", "N## * Forges Suite ##, Port *, TX #####", "N# * End, LS# #AB"]
)
def test_an_address_is_known_by_its_street_or_its_postcode(pattern):
    assert found_in(cells_like(pattern)) == "street addresses"


def test_long_numbers_are_amounts_if_the_target_goes_with_them():
    random = np.random.default_rng(0)
    numbers = random.integers(2e9, 9e9, 200)
    value, phone = as_table({"value": numbers, "phone": numbers}).columns
    follows = [Targets("y", numbers / 2e9 + random.normal(size=200))]
    assert is_amount(value, follows)
    assert not is_amount(phone, follows)
    [as_long_as_cards] = as_table({"value": numbers * 10**6}).columns
    assert not is_amount(as_long_as_cards, follows)
    [repeated] = as_table({"value": numbers.repeat(8)}).columns
    assert not is_amount(repeated, [Targets("y", random.normal(size=200).repeat(8))])


def test_a_name_in_camel_case_is_read_as_words():
    assert found_in(cells_like("N#######"), "customerMobile") == "phone or identity numbers"


def test_train_learns_from_a_long_amount_in_a_file(tmp_path):
    random = np.random.default_rng(0)
    value = random.integers(2e9, 9e9, 300)
    pl.DataFrame({"value": value, "y": value / 1e9 + random.normal(size=300)}).write_csv(tmp_path / "firms.csv")
    assert glassnet.train(tmp_path / "firms.csv", "y", effort="fast").metrics["r2"] > 0.7
