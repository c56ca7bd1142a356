"""`nox` runs every check, and `nox -s lowest` the tests on the oldest libraries that are allowed.

Arguments after `--` go to pytest.
"""

from concurrent.futures import ThreadPoolExecutor

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_existing_virtualenvs = True

PROJECT = nox.project.load_toml("pyproject.toml")
TOOLS = nox.project.dependency_groups(PROJECT, "dev")
#: The tests start many processes, which should share their bytecode. They also fill every core, so
#: only a test that asks for threads or workers gets any.
QUICK = {"PYTHONDONTWRITEBYTECODE": None, "OPENBLAS_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}


def run_tests(session):
    session.run("pytest", "-q", "-n", "auto", "--dist", "loadfile", *session.posargs, env=QUICK)


@nox.session
def check(session):
    session.install("-e", ".[cluster]", *TOOLS)
    # Each test process would otherwise compile the same kernels, and the checks leave a core idle.
    with ThreadPoolExecutor() as pool:
        compiling = pool.submit(session.run, "metasearch", "compile", env=QUICK, silent=True)
        session.run("ruff", "check", ".")
        session.run("ruff", "format", "--check", ".")
        session.run("mypy")
        # This finds calls that Windows lacks.
        session.run("mypy", "--platform=win32", "--cache-dir=.mypy_cache/win32")
        session.run("lint-imports", silent=True)
        compiling.result()
    run_tests(session)


@nox.session(default=False, venv_backend="uv", reuse_venv=False)
def lowest(session):
    declared = PROJECT["project"]
    wanted = declared["dependencies"] + declared["optional-dependencies"]["cluster"]
    floors = [one.split(",")[0].replace(">=", "==") for one in wanted]
    session.install("-e", ".[cluster]", *floors, *TOOLS)
    run_tests(session)
