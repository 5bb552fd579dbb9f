import pickle

from glassnet.errors import CountedNotice, NoticeCollector


def test_notices_add_up():
    notices = NoticeCollector()
    for each in (
        "Once.",
        CountedNotice("Left", 1, "row", " at 5."),
        "Once.",
        CountedNotice("Left", 1200, "row", " at 9."),
    ):
        notices(pickle.loads(pickle.dumps(each)))
    assert list(notices) == ["Once.", "Left 1,201 rows at 5."]
