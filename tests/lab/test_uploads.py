"""A user's CSV file becomes the page's points, however it was saved."""

import base64
import csv
import io
import zipfile

import numpy as np
import pytest
from sklearn.preprocessing import minmax_scale

from glassnet import GlassnetError
from glassnet.lab.datasets import make_dataset
from glassnet.lab.uploads import csv_columns, csv_points

CLEAN = "größe,weight,kind\n" + "".join(f"{row / 4},{row % 7 + 0.5},{'ab'[row % 2]}\n" for row in range(30))


def read(data):
    data = data.encode() if isinstance(data, str) else data
    table = csv_columns("mine.csv", base64.b64encode(data).decode())
    return {column["name"]: column for column in table["columns"]}, table["notices"]


def points_of(data):
    columns, _ = read(data)
    return csv_points(*columns.values())


def test_penguins_are_scaled_shuffled_and_split(penguins_csv):
    columns, notices = read(penguins_csv.read_bytes())
    made = csv_points(columns["bill_length_mm"], columns["body_mass_g"], columns["species"])
    assert made["names"] == ["bill_length_mm", "body_mass_g", "Adelie", "Chinstrap", "Gentoo"]
    assert (made["data"], notices) == ("own", [])
    assert "Left out 2 rows with a missing value. bill_length_mm (32.1 to 59.6)" in made["notice"]

    rows = [row for row in csv.DictReader(io.StringIO(penguins_csv.read_text())) if row["body_mass_g"] != "NA"]
    scaled = minmax_scale([[float(row["bill_length_mm"]), float(row["body_mass_g"])] for row in rows], (-2.8, 2.8))
    expected = [(*pair, row["species"]) for pair, row in zip(scaled.round(2).tolist(), rows, strict=True)]
    found = [(x, y, made["names"][2 + label]) for x, y, label, _ in made["points"]]
    assert sorted(found) == sorted(expected)
    assert found != expected
    validation_labels = [label for _, _, label, is_validation in made["points"] if is_validation]
    assert (len(validation_labels), set(validation_labels)) == (342 // 4, {0, 1, 2})
    assert make_dataset("own", 1, 0, made["points"], made["names"]).classes == made["names"][2:]


def test_without_classes_it_is_a_curve_and_a_few_points_are_all_for_training():
    made = points_of("x,t\n0,10\n1,30\n4,20\n")
    assert (made["data"], made["names"]) == ("curve", ["x", "t"])
    assert sorted(made["points"]) == [[-2.8, -2.8, 0, 0], [-1.4, 2.8, 0, 0], [2.8, 0, 0, 0]]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        "sep=|\n" + CLEAN.replace(",", "|"),
        "My measurements\n\n" + CLEAN + "\nSource: the first week\n",
        CLEAN.replace("a\n", " a \n,,\n"),
        CLEAN.replace(".5,a", ".5 kg,a").replace(".5,b", ".5 kg,b"),
        CLEAN + CLEAN.partition("\n")[0],
        CLEAN + "Total,100,\n",
    ],
    ids="semicolons utf-16 bom windows sep title untidy units joined totals".split(),  # noqa: SIM905
)
def test_the_same_table_saved_another_way_gives_the_same_points(data):
    assert points_of(data) == points_of(CLEAN)


def test_a_class_is_one_whatever_its_letter_case():
    columns, _ = read("x,y,kind\n1,2,Yes\n2,3,no\n3,5,YES\n")
    assert (columns["kind"]["classes"], columns["kind"]["labels"]) == (["no", "Yes"], [1, 0, 1])


def test_with_no_header_the_columns_are_numbered():
    made = points_of(CLEAN.partition("\n")[2])
    assert made["names"] == ["column_1", "column_2", "a", "b"]
    assert made["points"] == points_of(CLEAN)["points"]


def test_another_code_page_is_read_and_named():
    text = CLEAN.replace("größe,weight,kind", "длина,ширина,сорт").replace("a\n", "белый\n").replace("b\n", "красный\n")
    columns, [notice] = read(text.encode("cp1251"))
    assert columns["сорт"]["classes"] == ["белый", "красный"]
    assert "cp1251" in notice


def test_missing_values_stray_words_and_infinities_are_left_out_and_counted():
    made = points_of(CLEAN + "NA,1,a\n1,,b\n2,3,?\nunknown,1,a\ninf,1,a\n")
    assert made["points"] == points_of(CLEAN)["points"]
    assert "Left out 5 rows" in made["notice"]


def test_a_long_file_is_sampled_from_end_to_end():
    columns, notices = read("x,t\n" + "".join(f"{row},{row % 9}\n" for row in range(20_000)))
    numbers = columns["x"]["numbers"]
    assert notices == ["Took 1,000 of the 20,000 rows at random."]
    assert (len(set(numbers)), min(numbers) < 500, max(numbers) > 19_500) == (1000, True, True)


def test_the_largest_numbers_can_be_scaled():
    made = points_of("x,t\n-1.7e308,1e-320\n1.7e308,0\n0,0\n")
    assert np.sort(made["points"], axis=0)[:, :2].tolist() == [[-2.8, -2.8], [0, -2.8], [2.8, 2.8]]


def workbook():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("xl/workbook.xml"), CLEAN)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "the file is empty"),
        ("x,y\n", "no rows of data"),
        (workbook(), "this is not a CSV file"),
        ("x,kind\n1,a\n2,b\n", "it has 1 column of numbers"),
        (CLEAN + "1,2,a,9\n", "line 32 has 4 cells, but line 1 has 3"),
        (CLEAN + '1,2,"a\n', "never closed"),
        ("x;t\n1.5;1\n2,5;2\n3;3\n", "mixes decimal marks"),
        ("x;t\n1.250;1\n2;2\n3;4\n", "may be 1.25 or 1250"),
        ("1 2 " * 5000, "more than 200 columns"),
        ("1,2," * 101 + "3", "more than 200 columns"),
    ],
    ids=range(10),
)
def test_a_bad_file_gets_its_cause_and_a_cure_that_needs_no_option(data, cause):
    with pytest.raises(GlassnetError, match=rf"^mine\.csv: .*{cause}[^=]*$"):
        read(data)


def test_columns_that_make_no_plot_are_refused():
    columns, _ = read("a,b,c,d\n1,,5,1\n2,,5,2\n,3,6,\n,4,7,\n")
    for x, y, cause in [("a", "a", "chosen twice"), ("a", "b", "fewer than two rows"), ("a", "c", "'c' is the same")]:
        with pytest.raises(GlassnetError, match=cause):
            csv_points(columns[x], columns[y])


@pytest.fixture
def dialog(visit, address):
    page = visit(address)
    page.evaluate(
        """async () => {
            const { chooseCsv } = await import(new URL("upload.js", document.querySelector("script").src));
            window.chosen = chooseCsv();
        }"""
    )
    return page.get_by_role("dialog", name="Points from a CSV file")


def choose(dialog, data, name="mine.csv"):
    dialog.get_by_label("File").set_input_files({"name": name, "mimeType": "text/csv", "buffer": data})


def test_the_dialog_gives_what_python_does_after_any_bad_file(dialog, penguins_csv):
    for data, message in [(b"", "is empty"), (workbook(), "not a CSV file"), (b"1" * 10_000_001, "over 10 MB")]:
        choose(dialog, data)
        dialog.get_by_role("alert").get_by_text(message).wait_for()
        assert dialog.get_by_role("button", name="Use these columns").is_disabled()

    name = "<b>größe</b>"
    data = penguins_csv.read_text().replace("bill_length_mm", name).replace(",", ";").encode("cp1252")
    choose(dialog, data)
    dialog.get_by_role("combobox", name="Second input").select_option(label=name)
    dialog.get_by_role("button", name="Use these columns").click()
    dialog.get_by_role("alert").get_by_text("chosen twice").wait_for()
    assert dialog.locator("b").count() == 0

    dialog.get_by_role("combobox", name="Classes").select_option(label="None: fit a curve")
    dialog.get_by_role("combobox", name="Target").select_option(label="body_mass_g")
    dialog.get_by_role("button", name="Use these columns").press("Enter")
    columns, _ = read(data)
    assert dialog.page.evaluate("() => chosen") == csv_points(columns[name], columns["body_mass_g"])

    dialog.page.wait_for_selector("#upload", state="detached")


@pytest.mark.parametrize("address", ["served"], indirect=True)
def test_escape_cancels(dialog):
    dialog.press("Escape")
    assert dialog.page.evaluate("() => chosen") is None
