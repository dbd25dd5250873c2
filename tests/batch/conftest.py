"""An S3 server on loopback, which counts what it sends and can be made to fail."""

import os
import threading

import pytest


class Gate:
    """Stands between the clients and moto."""

    def __init__(self, application):
        self._application = application
        #: Requests whose path or query holds this text are answered with 503.
        self.failing = None
        self.bytes_sent = 0
        self._lock = threading.Lock()

    def __call__(self, request, respond):
        if self.failing and self.failing in f"{request['PATH_INFO']}?{request['QUERY_STRING']}":
            respond("503 Service Unavailable", [("Content-Length", "0")])
            return [b""]
        body = b"".join(self._application(request, respond))
        with self._lock:
            self.bytes_sent += len(body)
        return [body]


@pytest.fixture
def gate(monkeypatch, tmp_path):
    """Every S3 client of the test talks to this server, and looks nowhere else for credentials."""
    import s3fs
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    gate = Gate(DomainDispatcherApplication(create_backend_app))
    server = make_server("127.0.0.1", 0, gate, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    gate.address = f"http://127.0.0.1:{server.port}"
    environment = {
        "AWS_ENDPOINT_URL": gate.address,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
        **dict.fromkeys(
            ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"],
            str(tmp_path / "none"),
        ),
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    s3fs.S3FileSystem.clear_instance_cache()
    yield gate
    s3fs.S3FileSystem.clear_instance_cache()
    server.shutdown()


@pytest.fixture
def bucket(gate):
    """A client, and an empty bucket called skin."""
    import fsspec

    system = fsspec.filesystem("s3", skip_instance_cache=True, use_listings_cache=False)
    system.mkdir("skin")
    yield system
    gate.failing = None
    system.rm("skin", recursive=True)
