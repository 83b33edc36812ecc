"""Debian's PostgreSQL and MariaDB, each in a scratch folder on a free loopback port.

with Postgres() as server:
    url = server.new_database()
    server.stop()
    server.start()
"""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from sqlalchemy import create_engine, exc

from tests import needs

PASSWORD = "database-password"


class Server:
    stop_signal = signal.SIGTERM

    def __enter__(self):
        # Neither server runs as root, and pytest's own folders are closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="lookfirst-db-"))
        self._as_user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        self._numbers = itertools.count()
        self.process = None
        try:
            subprocess.run(self.install(), check=True, capture_output=True, cwd=self.folder, **self._as_user)
            self.start()
            self.execute(self.create_user)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, **self._as_user
            )
        deadline = time.monotonic() + 90
        while True:
            try:
                return self.execute("SELECT 1")
            except exc.OperationalError:
                assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.send_signal(self.stop_signal)
            self.process.wait(60)

    def execute(self, *statements):
        engine = create_engine(self.admin_url(), isolation_level="AUTOCOMMIT")
        try:
            with engine.connect() as connection:
                for statement in statements:
                    connection.exec_driver_sql(statement)
        finally:
            engine.dispose()

    def new_database(self):
        """Return the URL of an empty database, for a user who has no other privilege."""
        name = f"test{next(self._numbers)}"
        self.execute(*(statement.format(name) for statement in self.create_database))
        return f"{self.scheme}://lookfirst:{PASSWORD}@127.0.0.1:{self.port}/{name}"


class Postgres(Server):
    scheme = "postgresql"
    stop_signal = signal.SIGINT  # SIGTERM would wait for clients to leave
    create_user = f"CREATE USER lookfirst PASSWORD '{PASSWORD}'"
    create_database = ("CREATE DATABASE {} OWNER lookfirst",)

    def program(self, name):
        found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        return found[-1] if found else pytest.skip("needs PostgreSQL")

    def install(self):
        return [self.program("initdb"), "-D", "data", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync"]

    def command(self):
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.program("postgres"), "-D", "data", *listen, "-c", "fsync=off"]

    def admin_url(self):
        return f"postgresql+psycopg://admin@127.0.0.1:{self.port}/postgres"


class MariaDb(Server):
    scheme = "mysql"
    create_user = f"CREATE USER lookfirst@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'"
    create_database = ("CREATE DATABASE {}", "GRANT ALL ON {}.* TO lookfirst@'127.0.0.1'")

    def options(self):
        small = ["--innodb-log-file-size=8M", "--innodb-buffer-pool-size=32M"]
        return ["--no-defaults", f"--datadir={self.folder}/data", "--skip-name-resolve", *small]

    def install(self):
        root_by_tcp = "--auth-root-authentication-method=normal"
        return [needs.program("mariadb-install-db"), *self.options(), root_by_tcp, "--skip-test-db"]

    def command(self):
        listen = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        return [needs.program("mariadbd"), *self.options(), *listen]

    def admin_url(self):
        return f"mysql+pymysql://root@127.0.0.1:{self.port}/"
