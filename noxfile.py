"""`nox` runs every check. `nox -- ARGUMENTS` passes the arguments to pytest."""

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_existing_virtualenvs = True


@nox.session
def check(session):
    project = nox.project.load_toml("pyproject.toml")
    session.install("-e", ".[cluster]", *nox.project.dependency_groups(project, "dev"))
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports", silent=True)
    session.run("pytest", "-q", "-n", "auto", "--dist", "loadfile", *session.posargs)
