"""Real servers that tests share. Each is skipped where it is missing, except in CI."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

import pytest

POSTGRES_PASSWORD = "tr0ub4dor-staple"


@pytest.fixture(scope="session")
def postgres_url():
    """A PostgreSQL of its own, with a password, reached only by a socket in its directory."""
    pytest.importorskip("psycopg", reason="psycopg is not installed")
    on_path = shutil.which("initdb")
    candidates = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [on_path]
    if candidates[-1] is None:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(candidates[-1]).parent
    # PostgreSQL refuses to run as root, and a socket's path must be short.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="pg-", dir="/tmp") as directory:
        Path(directory, "password").write_text(POSTGRES_PASSWORD)
        if user:
            shutil.chown(directory, user)
            shutil.chown(Path(directory, "password"), user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata", f"{directory}/data", *arguments]
            process = subprocess.run(
                command, user=user, cwd=directory, capture_output=True, text=True
            )
            assert process.returncode == 0, process.stdout + process.stderr

        run(
            "initdb",
            *("--username=regrain", "--auth=scram-sha-256", "--pwfile=password"),
            *("--encoding=UTF8", "--locale=C", "--no-sync"),
        )
        settings = (
            f"-c listen_addresses= -c unix_socket_directories={directory} -c fsync=off -p 5432"
        )
        run("pg_ctl", "start", "--wait", "--log", f"{directory}/log", "--options", settings)
        try:
            socket = f"host={quote(directory, safe='')}&port=5432"
            yield f"postgresql://regrain:{POSTGRES_PASSWORD}@/postgres?{socket}"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def mariadb_url():
    """A private MariaDB server, reachable only by a socket in its temporary directory."""
    pytest.importorskip("pymysql", reason="PyMySQL is not installed")
    server = shutil.which("mariadbd", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if server is None:
        pytest.skip("MariaDB is not installed")
    with tempfile.TemporaryDirectory(prefix="mariadb-", dir="/tmp") as directory:
        options = ["--no-defaults", f"--datadir={directory}/data", "--innodb-log-file-size=8M"]
        options += ["--innodb-flush-method=nosync", *(["--user=root"] * (os.geteuid() == 0))]
        install = ["mariadb-install-db", *options, "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, capture_output=True)
        socket, log = Path(directory, "socket"), Path(directory, "log")
        options += ["--skip-networking", f"--socket={socket}", f"--log-error={log}"]
        with subprocess.Popen([server, *options], stderr=subprocess.DEVNULL) as process:
            try:
                deadline = time.monotonic() + 120
                while not socket.exists():
                    assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                    time.sleep(0.05)
                yield f"mariadb://root@localhost/test?unix_socket={quote(str(socket), safe='')}"
            finally:
                process.kill()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local Spark session."""
    sql = pytest.importorskip("pyspark.sql", reason="PySpark is not installed")
    if shutil.which("java") is None and "JAVA_HOME" not in os.environ:
        pytest.skip("Java is not installed")
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    session = (
        sql.SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.sql.shuffle.partitions", "2")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")  # a quicker start
        .getOrCreate()
    )
    yield session
    session.stop()


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and (skipped := reporter.stats.get("skipped")):
        reporter.write_line(f"\nCI must skip nothing, but skipped {len(skipped)}.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
