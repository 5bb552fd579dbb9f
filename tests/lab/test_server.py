"""What the server answers, and what it refuses."""

import json
import re
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from glassnet import cli
from glassnet.lab import api
from glassnet.lab.page_files import page_files
from glassnet.lab.server import MOST_REQUEST_BYTES

NO_SUCH_CALL = json.dumps({"call": "nothing", "arguments": {}})


@pytest.fixture
def connection(served):
    with closing(HTTPConnection(urlsplit(served).netloc)) as connection:
        yield connection


def send(connection, method, path, body=None, **changes):
    """Send what the page would, but for these headers. None leaves one out."""
    headers = {"Origin": f"http://{connection.host}:{connection.port}", "Content-Type": "application/json"}
    headers |= {name.replace("_", "-"): value for name, value in changes.items()}
    connection.request(method, path, body, {name: value for name, value in headers.items() if value})
    response = connection.getresponse()
    return response, response.read()


def test_the_pages_files_come_with_their_types_over_one_connection(connection):
    connection.connect()
    first_socket = connection.sock
    for name, content_type in [("python.js", "text/javascript"), ("shared.css", "text/css")]:
        response, body = send(connection, "GET", f"/{name}?from=mail")
        assert body == page_files()[name].read_bytes()
        assert response.headers.get_content_type() == content_type
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert connection.sock is first_socket


@pytest.mark.parametrize("path", ["/../api.py", "/%2e%2e/api.py", "/..\\api.py", "/page/python.js", "/call"])
def test_no_other_file_is_served(connection, path):
    response, _ = send(connection, "GET", path)
    assert response.status == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # a forwarded port
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": None}, 403),
        ({"Host": "localhost.invalid", "Origin": "http://localhost.invalid"}, 403),
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Length": "-1"}, 411),
        ({"Content_Length": str(MOST_REQUEST_BYTES + 1)}, 413),
    ],
)
def test_only_the_labs_own_page_may_call(connection, headers, status):
    response, body = send(connection, "POST", "/call", NO_SUCH_CALL, **headers)
    assert response.status == status
    assert ("unknown call 'nothing'" in json.loads(body)["error"]) == (status == 200)
    assert response.will_close == (status != 200)


def test_another_host_name_gets_no_file(connection):
    response, _ = send(connection, "GET", "/python.js", Host="other.invalid")
    assert response.status == 403


@pytest.mark.parametrize("body", [b"", b"\xff", b"[]", b'{"call": "frame", "arguments": {"colour": 1}}'])
def test_an_unexpected_error_is_a_plain_message_and_its_traceback_stays_in_the_terminal(connection, capsys, body):
    _, reply = send(connection, "POST", "/call", body)
    assert json.loads(reply) == {"error": api.UNEXPECTED}
    assert "Traceback" in capsys.readouterr().err


def test_a_port_that_is_in_use_or_impossible_is_refused(served, capsys):
    port = urlsplit(served).port
    assert cli.run(["lab", "--port", str(port)]) == 1
    assert capsys.readouterr().err.startswith(f"error: port {port} is in use")
    assert cli.run(["lab", "--port", "70000"]) == 1
    assert "from 0 to 65535" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_the_command_serves_until_ctrl_c():
    command = [sys.executable, "-m", "glassnet", "lab", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        host = re.search(r"http://(127\.0\.0\.1:\d+)/", process.stdout.readline())[1]
        with closing(HTTPConnection(host)) as connection:
            response, _ = send(connection, "GET", "/python.js")
            process.send_signal(signal.SIGINT)  # while the connection is still open
            _, printed = process.communicate()
    assert response.status == 200
    assert (process.returncode, printed) == (0, "The lab has stopped.\n")
