"""What `glassnet columns` shows."""

from pathlib import Path


def test_columns_shows_each_kind_and_every_doubt(run):
    rows = (f"{n};{n % 3}.750;0{n % 9 + 1}/04/2024;{'ab'[n % 2]};{n},5\n" for n in range(30))
    Path("doubts.csv").write_text("Title\nid;mass;day;kind;size\n" + "".join(rows).replace(";7,5", ";soon"))
    result = run("columns doubts.csv")
    assert (result.status, result.out.count("unclear")) == (1, 2)
    assert all(option in result.out for option in ("--dates day-first", "--kind"))
    report = run("columns doubts.csv --dates day-first --kind size=number --target kind --json").json()
    assert (report["rows"], report["separator"], report["header"]) == (30, ";", "line 2")
    assert [(each["kind"], each.get("range"), each.get("missing")) for each in report["columns"]] == [
        ("ignore", None, None),
        ("number", ["0.75", "2.75"], 0),
        ("date", ["2024-04-01", "2024-04-09"], 0),
        ("target", None, None),
        ("number", ["0.5", "29.5"], 1),
    ]
