"""JSON records that lack a key that the model needs."""

import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest

from tests.commands import QUICK

BIRD = {"island": "Dream", "bill_length_mm": 39.125, "bill_depth_mm": 18, "flipper_length_mm": 181, "year": 2008}
WHOLE = BIRD | {"sex": "male", "body_mass_g": 3750}


@pytest.fixture
def predict(run, monkeypatch):
    def predict(*records, options="", model="model.glassnet"):
        text = "\n".join(map(json.dumps, records))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return run(f"predict {model} - {options}")

    return predict


def test_an_absent_key_is_a_missing_value_with_a_notice(predict):
    absent = predict(BIRD | {"species": "Adelie"})
    assert absent.rows() == predict(BIRD | {"sex": None, "body_mass_g": None}).rows() != predict(WHOLE).rows()
    assert "'body_mass_g', 'sex', which no record has" in absent.err


def test_it_is_refused_beside_a_key_that_may_stand_for_it(predict):
    refused = predict(BIRD | {"sex": "male", "weight": 3750})
    assert (refused.status, refused.out) == (1, "")
    assert "no record has 'body_mass_g', which the model needs, and it does not know 'weight'" in refused.err
    assert predict(BIRD | {"id": 7}, options="--keep id").rows()[1][0] == "7"
    assert predict(WHOLE | {"id": 7}).rows() == predict(WHOLE).rows()
    assert "lacks" in predict({"species": "Adelie"}).err


def test_a_key_that_only_some_records_misspell_gets_a_notice(predict):
    assert "Ignored 'Body_mas_g' in 1 record with no 'body_mass_g'" in predict(WHOLE, BIRD | {"Body_mas_g": 3750}).err
    assert "Ignored" not in predict(WHOLE | {"body_mass_kg": 3.75}, BIRD).err


def test_an_object_may_be_null(run, predict):
    rows = pd.read_csv("penguins.csv")[["species", "year", "bill_length_mm"]]
    rows.rename(columns={"bill_length_mm": "bill.length"}).to_csv("nested.csv", index=False)
    run(f"train nested.csv --target species {QUICK}")
    bills = None, {"length": None}, {"length": 50}, 50
    null, empty, long, flat = (predict({"year": 2008, "bill": each}, model="nested.glassnet") for each in bills)
    assert null.rows() == empty.rows() != long.rows()
    assert "does not know 'bill'" in flat.err


def test_the_order_of_keys_means_nothing_to_a_model_with_no_names(run, predict):
    Path("plain.data").write_text("".join(f"{n % 7},{n % 5},{n % 7 - n % 5}.5\n" for n in range(100)))
    run(f"train plain.data --target last --task regression {QUICK}")
    swapped = predict({"column_2": 1, "column_1": 4}, model="plain.glassnet")
    assert swapped.rows() == predict({"column_1": 4, "column_2": 1}, model="plain.glassnet").rows()
