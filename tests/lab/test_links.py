import pytest

from glassnet import GlassnetError
from glassnet.lab.frames import frame
from glassnet.lab.links import read_link, write_link
from glassnet.lab.settings import DEFAULTS


def test_a_link_holds_only_what_differs_from_its_preset():
    linked = read_link("preset=vanishing")
    assert write_link(**linked) == "preset=vanishing"
    assert write_link("", DEFAULTS | {"hidden": "3,2", "rate": "0.7"}, None) == "rate=0.7&hidden=3,2"
    assert read_link(write_link("vanishing", linked["settings"] | {"compare": ""}, None))["settings"]["compare"] == ""


def test_a_run_goes_on_from_its_link_as_it_would_have():
    points = [[x / 4, -1.25, x % 2, 0] for x in range(8)]
    settings = DEFAULTS | {"data": "own", "points": points, "names": ["a&b", "<é>", "#", "="], "momentum": "0.9"}
    saved = [run["saved"] for run in frame(settings, None, 7, 60)["runs"]]
    linked = read_link(write_link("", settings, saved))
    assert linked == {"preset": "", "settings": settings, "saved": saved}


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("preset=vanishng", "did you mean 'vanishing'"),
        ("activation=rleu", "did you mean 'relu'"),
        ("momentun=0.5", "did you mean 'momentum'"),
        ("rate=fast", "'rate' must be a number"),
        ("rate=-1", "'rate' must be a number"),
        ("dropout=1", "below 1"),
        ("hidden=4,99", "sizes from 1 to 12"),
        ("hidden=1,1,1,1,1,1,1,1,1", "up to 8 sizes"),
        ("count=1000000", "from 1 to 500"),
        ("batch=0", "at least 1, or full"),
        ("compare=data&other=xor", "unknown setting to compare"),
        ("compare=rate", "'compare' needs 'other'"),
        ("points=1,2", "each point must be four numbers"),
        ("state=abc", "cut short"),
        ("state=é", "cut short"),
    ],
)
def test_a_bad_link_names_its_fault(query, message):
    with pytest.raises(GlassnetError, match=message):
        read_link(query)


def test_a_link_that_is_cut_short_anywhere_is_refused():
    query = write_link("", DEFAULTS, [frame(DEFAULTS, None, 3)["runs"][0]["saved"]])
    for length in range(len("state="), len(query) - 8, 7):  # the last characters are only a checksum
        with pytest.raises(GlassnetError, match="cut short"):
            read_link(query[:length])


@pytest.mark.parametrize("damage", [{"parameters": [[1]]}, {"changes": []}, {"epoch": -1}, {"updates": None}])
def test_damaged_weights_are_refused(damage):
    saved = frame(DEFAULTS)["runs"][0]["saved"] | damage
    with pytest.raises(GlassnetError, match="weights are damaged"):
        read_link(write_link("", DEFAULTS, [saved]))
