from tests.orders import ROWS


def test_columns_says_that_it_saw_a_sample(run, table, streamed):
    table.write_csv("data.csv")
    expected = run("columns data.csv --target late --json").json()
    streamed()
    actual = run("columns data.csv --target late --json").json()
    assert [each["kind"] for each in actual["columns"]] == [each["kind"] for each in expected["columns"]]
    assert (actual["rows"], actual["figures"][:16]) == (ROWS, "from a sample of")


def test_the_task_may_be_set(run):
    assert "regression" in run("columns penguins.csv --target year --task regression").out
