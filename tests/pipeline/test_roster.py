import pytest

from glassnet.errors import GlassnetError
from glassnet.io.read_options import ReadOptions
from glassnet.pipeline.roster import read_roster
from tests.tables import workbook

MOODLE = """\
"First name","Last name","ID number",Institution,"Email address","Quiz 1"
Zoë,Müller,007,,a@example.org,8.5
Given,Surname,,,b@example.org,-
"""
CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz 1 (12),Current Score
    Points Possible,,,,,10.00,(read only)
"Müller, Zoë",5501,007,aaa,S1,8.50,85
"Surname, Given",5502,008,bbb,S1,,
"Student, Test",5599,,ccc,S1,,
"""
BLACKBOARD = '"Last Name"\t"First Name"\t"Username"\t"Student ID"\r\n"Müller"\t"Zoë"\t"aaa"\t"007"\r\n'


@pytest.fixture
def read(tmp_path):
    def labels(content, columns=(), **options):
        path = tmp_path / "roster"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_roster(path, list(columns), ReadOptions(**options), print).students)

    return labels


@pytest.mark.parametrize(
    ("content", "labels"),
    [
        ("Student 1", ["Student 1"]),
        ("Student 1\n\n  Student   2 \r\n\n", ["Student 1", "Student 2"]),
        ("007\n0080\n9\n", ["007", "0080", "9"]),
        ("Student ID\n007\n008\n", ["007", "008"]),
        ("007 Student 1\n008 Student 2\n", ["007 Student 1", "008 Student 2"]),
        ("Mononym\nSurname, A\nSurname, B, Jr.\n", ["Mononym", "Surname, A", "Surname, B, Jr."]),
        ("Week 7\n\nName\nSurname, A\nSurname, B\n", ["Surname, A", "Surname, B"]),
        ("Surname, Given name\nSurname 1, A\nSurname 2, B\n", ["Surname 1, A", "Surname 2, B"]),
        ('"Surname 1, A"\n"Surname 2, B"\n', ["Surname 1, A", "Surname 2, B"]),
        ('A "Nick" Surname\nNA\nNull\nTotal\n', ['A "Nick" Surname', "NA", "Null", "Total"]),
        ("Student 1\nSTUDENT 1\nStudent 1\n", ["Student 1", "STUDENT 1 (2)", "Student 1 (3)"]),
        ("Zoe\u0308\x07\n李\n", ["Zoë", "李"]),
        ("Müller, Zoë\nStudent 2\n".encode("cp1252"), ["Müller, Zoë", "Student 2"]),
        ("Student 1\nSid\nSurname 3, Sid\n", ["Student 1", "Sid", "Surname 3, Sid"]),
        ("Name, ID, Mark\nStudent 1, 007, 8\n", ["Student 1, 007"]),
        ("First,Last,ID\nZoë,Müller,007\n", ["Müller, Zoë, 007"]),
        ("Name,Surname,ID\nZoë,Müller,007\n", ["Müller, Zoë, 007"]),
        (MOODLE, ["Müller, Zoë, 007", "Surname, Given"]),
        (CANVAS, ["Müller, Zoë, 007", "Surname, Given, 008"]),
        (BLACKBOARD.encode("utf-16"), ["Müller, Zoë, 007"]),
        ("Kurs 7;;\n;;\nName;Vorname;Matrikelnummer\nMüller;Zoë;007\n", ["Müller, Zoë, 007"]),
        ("name,id,email\nStudent 1,,a@example.org\n,,\n", ["Student 1, a@example.org"]),
        (workbook(a=[["Class list"], [], ["ID", "Name", "Mark"], ["007", "A", 1.5], [8, "B", 2]]), ["A, 007", "B, 8"]),
        (workbook(a=[["Müller, A"], ["Müller, B"]], b=[["Other"]]), ["Müller, A", "Müller, B"]),
    ],
    ids=lambda value: repr(value)[:30] if isinstance(value, str) else type(value).__name__,
)
def test_a_roster_as_lecturers_have_it(read, content, labels):
    assert read(content) == labels


def test_other_headings_are_refused_until_the_columns_are_named(read):
    table = "Wer,Nummer,Note\nStudent 1,007,1.3\nStudent 2,008,2.0\n"
    with pytest.raises(GlassnetError, match=r"cannot tell which of 'Wer', 'Nummer', 'Note' name a student"):
        read(table)
    assert read(table, ["nummer", "Wer"]) == ["007, Student 1", "008, Student 2"]
    assert read(table.partition("\n")[2], ["1"]) == ["Student 1", "Student 2"]
    assert read("Wer\nStudent 1\n", header=1) == ["Student 1"]
    with pytest.raises(GlassnetError, match="did you mean 'Nummer'"):
        read(table, ["Numer"])


@pytest.mark.parametrize("content", ["", "\n\n", "Name\n", "Name,ID\n"])
def test_a_roster_with_no_student_is_refused(read, content):
    with pytest.raises(GlassnetError, match=r"empty|no rows"):
        read(content)


def test_a_first_line_that_may_be_a_student_is_refused(read):
    with pytest.raises(GlassnetError, match="'Name, Mark' may be a header or a student"):
        read("Name, Mark\nStudent 1, 8\n")
    assert read("Name, Mark\nStudent 1, 8\n", header=1) == ["Student 1"]
    assert read("Name, Mark\nStudent 1, 8\n", no_header=True) == ["Name, Mark", "Student 1, 8"]
