"""Workbooks."""

import datetime
import io

import openpyxl
import pytest
from numpy.testing import assert_array_equal

import glassnet
from glassnet import GlassnetError
from tests.tables import as_command, cells, kinds, read, workbook


def test_a_workbooks_numbers_are_never_thousands():
    table = read(workbook(sheet=[["a", "b"], [1.125, "12,50"], [9.844, "3,25"]]))
    assert [each.numbers(table.decimal_mark())[0].tolist() for each in table.columns] == [[1.125, 9.844], [12.5, 3.25]]


@as_command()
def test_a_workbooks_sheets():
    content = workbook(first=[["a"], [1]], Second=[["b"], [2]])
    assert [read(content, notices := [], sheet=sheet).names for sheet in ("second", "2", None)] == [["b"], ["b"], ["a"]]
    assert notices == ["Read the sheet 'first', and not 'Second'; the --sheet option chooses another."]
    with pytest.raises(GlassnetError, match="no sheet 'Secnd'; did you mean 'Second'"):
        read(content, sheet="Secnd")


def test_a_workbooks_own_types():
    rows = [[datetime.date(2024, 4, 3), True, "007", 3.125], [datetime.datetime(2024, 5, 6, 7, 8), False, 12, 4.375]]
    table = read(workbook(sheet=[["when", "flag", "code", "size"], *rows]))
    assert kinds(table) == ["date", "number", "category", "number"]
    assert table.columns[0].values.astype(str).tolist() == ["2024-04-03T00:00:00", "2024-05-06T07:08:00"]
    assert (cells(table.columns[2]), table.columns[3].numbers(table.decimal_mark())[0].tolist()) == (
        ["007", "12"],
        [3.125, 4.375],
    )


def test_a_cell_that_is_merged_down_counts_for_each_row():
    book = openpyxl.load_workbook(io.BytesIO(workbook(sheet=[["shop", "x"], ["a", 1], [None, 2], [None, 3]])))
    book.active.merge_cells("A2:A3")
    book.save(buffer := io.BytesIO())
    assert cells(read(buffer.getvalue()).columns[0]) == ["a", "a", ""]


def test_a_formulas_error_is_not_taken_for_a_missing_value():
    with pytest.raises(GlassnetError, match="'#DIV/0!' in row 21"):
        kinds(read(workbook(sheet=[["x"], *([n + 0.5] for n in range(20)), ["#DIV/0!"]])))


def test_python_and_the_command_agree_on_a_workbook(run, birds):
    birds = birds.dropna()
    birds.to_excel("birds.xlsx", index=False)
    run("train birds.xlsx --target species --out m --effort fast")
    fitted = glassnet.TabularClassifier(effort="fast", random_state=0).fit(birds.iloc[:, 1:], birds["species"])
    assert_array_equal(glassnet.load("m").predict_proba(birds), fitted.predict_proba(birds))
