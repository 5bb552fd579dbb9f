"""Encodings, gzip and pipes."""

import gzip
import io
import tempfile
from pathlib import Path

import pytest

from glassnet import GlassnetError
from tests.commands import QUICK
from tests.conftest import is_older
from tests.tables import PLAIN, as_command, cells, contents, read


def test_another_encoding_can_be_named():
    assert read("имя,b\nИван,1\n".encode("cp1251"), encoding="cp1251").names == ["имя", "b"]


def test_a_pipe_is_kept_in_a_file_that_is_then_removed(tmp_path, streamed, monkeypatch):
    *whole, _ = contents(io.BytesIO(PLAIN.encode()))
    streamed(characters=1000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    *in_partitions, count = contents(io.BytesIO(gzip.compress(PLAIN.encode())))
    assert (in_partitions, count > 3, list(tmp_path.iterdir())) == (whole, True, [])


def test_standard_input(run, monkeypatch):
    def piped(command):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(Path("penguins.csv").read_bytes()))))
        return run(command.format("-"))

    assert piped(f"train {{}} --target sex --json {QUICK}").json()["model"] == "model-2.glassnet"
    for command in ("predict model.glassnet {}", "evaluate model.glassnet {} --json", "columns {} --json"):
        assert piped(command).out == run(command.format("penguins.csv")).out != ""


def towns(words, n_before):
    return "town,n\n" + "Rome,1.5\n" * n_before + "".join(f"{word},2.5\n" for word in words.split())


@pytest.mark.parametrize("n_before", [1, 3000])
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("Москва", "cp1251"),
        ("да нет", "cp1251"),
        ("Москва Казань", "cp866"),
        ("กรุงเทพ ภูเก็ต", "cp874"),
        ("Αθήνα", "cp1253"),
        ("Łódź Kraków Gdańsk Wrocław", "cp1250"),
        ("İzmir Muğla Eskişehir", "cp1254"),
        ("東京 大阪", "cp932"),
        ("北京 上海", "gb18030"),
    ],
)
@as_command()
def test_another_encoding_is_refused_and_suggested(words, encoding, n_before, tmp_path, streamed):
    if is_older("chardet", "7") and encoding in ("cp1250", "cp1254", "cp932"):
        pytest.skip("an older chardet knows no Central European or Turkish, and needs more Japanese")
    (path := tmp_path / "data").write_bytes(towns(words, n_before).encode(encoding))
    with pytest.raises(GlassnetError, match=f"--encoding {encoding}"):
        contents(path)
    streamed()
    with pytest.raises(GlassnetError, match=f"--encoding {encoding}"):
        contents(path)


@pytest.mark.parametrize("n_before", [1, 3000])
@pytest.mark.parametrize(
    "words",
    ["Rêve", "café", "Málaga España Muñoz", "Göteborg Malmö", "città perché", "£5 £7", "20°C µg", "Ä Ö", "it’s –"],
)
def test_windows_1252_with_few_accents(words, n_before):
    assert cells(read(towns(words, n_before).encode("cp1252")).columns[0])[n_before:] == words.split()


@pytest.mark.parametrize("name", ["volume (m³)", "price (¢)", "price (¥)", "µg/m³ ×"])
def test_a_unit_is_no_sign_of_another_encoding(name):
    assert read(f"{name},n\n1.5,2\n".encode("cp1252")).names == [name, "n"]
