"""Full disks, read-only folders, odd paths, and files that are not what they should be."""

import ctypes
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import pytest
from helpers.studies import PAUSED_AFTER, TUNE, answer, command, in_mid_study

import metasearch as ms
from metasearch.support.files import write_text

CANNOT_MOUNT = 77
NEW_MOUNTS, NEW_USERS, CAPABILITIES_V3 = 0x20000, 0x10000000, 0x20080522


def sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def _mount_small_disk():
    """On `disk`, for this process alone."""
    user, group = os.getuid(), os.getgid()
    try:
        if ctypes.CDLL(None).unshare(NEW_MOUNTS | NEW_USERS * bool(user)):
            sys.exit(CANNOT_MOUNT)
        if user:
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"0 {user} 1")
            Path("/proc/self/gid_map").write_text(f"0 {group} 1")
        Path("disk").mkdir()
        for words in "--make-rprivate /", "-t tmpfs -o size=8m tmpfs disk":
            subprocess.run(["mount", *words.split()], check=True)
    except (AttributeError, OSError, subprocess.CalledProcessError):
        sys.exit(CANNOT_MOUNT)


def _fill_disk():
    with suppress(OSError):
        Path("disk/filler").write_bytes(bytes(9 * 2**20))


def _tune_until_the_disk_is_full():
    _mount_small_disk()
    in_mid_study(_fill_disk)
    try:
        command(TUNE, "--storage", "disk/metasearch.db")()
    finally:
        shutil.copytree("disk", "studies")


def _export_to_a_full_disk():
    _mount_small_disk()
    Path("disk/best.json").write_text("earlier")
    _fill_disk()
    try:
        command("export s --out disk/best.json")()
    finally:
        shutil.copy("disk/best.json", ".")


def on_small_disk(site, step):
    child = site.start(step)
    if child.until(lambda: child.code is not None).code == CANNOT_MOUNT:
        pytest.skip("filling a disk needs the right to mount a tmpfs")
    return child


def test_a_disk_that_fills_in_mid_study(site, undisturbed):
    on_small_disk(site, _tune_until_the_disk_is_full).refuses("the disk is full")
    assert len(site.study().trials) == PAUSED_AFTER
    site.run(TUNE).ends()
    assert answer(site.study()) == undisturbed["table"]


def test_a_full_disk_keeps_the_earlier_config(site):
    site.run(TUNE).ends()
    on_small_disk(site, _export_to_a_full_disk).refuses("the disk is full")
    assert (site / "best.json").read_text() == "earlier"


def _obey_permissions():
    if os.getuid() == 0:
        header = (ctypes.c_uint32 * 2)(CAPABILITIES_V3, 0)
        assert ctypes.CDLL(None).capset(header, (ctypes.c_uint32 * 6)()) == 0


def test_a_read_only_folder_is_read_but_not_written(site):
    site.run(TUNE).ends()
    before = site.database.read_bytes()
    site.database.parent.chmod(0o555)
    run = partial(site.start, _obey_permissions)
    run(command(TUNE, "--study", "t")).refuses("studies is read-only")
    run(command(TUNE, "--storage", "studies/new/a.db")).refuses("studies is read-only")
    run(command(TUNE, "--storage", "a.db", "--out", "studies/c.json")).refuses("is read-only")
    assert not (site / "a.db").exists()
    cached = "select t.csv --target y --objective cv --model tree --jobs 1 --cache studies/c.db"
    run(command(cached)).refuses("score cache", "is read-only")
    run(command("export s --out best.json")).ends()
    assert ms.Config.load(site / "best.json") == site.study().config
    assert site.database.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("a,b\n1,2\n" * 99), "is not a database"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "is damaged"),
        (lambda path: (path.unlink(), sql(path, "CREATE TABLE trials (a)")), "another program's"),
        (lambda path: sql(path, "UPDATE alembic_version SET version_num = 'v99'"), "optuna"),
        (lambda path: sql(path, "UPDATE trial_system_attributes SET value_json = '{'"), "damaged"),
        (
            lambda path: sql(
                path,
                "UPDATE study_system_attributes SET value_json = "
                "json_set(value_json, '$.format_version', 99) WHERE key = 'metasearch'",
            ),
            "newer version",
        ),
    ],
    ids=["text", "cut", "foreign", "newer schema", "broken record", "newer study"],
)
def test_a_bad_storage_is_named_and_untouched(site, spoil, cause):
    site.run(TUNE, "--trials", 1).ends()
    spoil(site.database)
    before = site.database.read_bytes()
    site.run(TUNE).refuses(cause)
    site.run("export s --out best.json").refuses(cause)
    assert site.database.read_bytes() == before


def test_a_config_from_a_newer_version_is_refused(site):
    newer = ms.Config(ms.Genetic(), budget=10).to_dict() | {"format_version": 99}
    (site / "c.json").write_text(json.dumps(newer))
    site.run("select t.csv --target y --config c.json").refuses("newer metasearch")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        ("PRAGMA user_version = 99", "newer version"),
        ("PRAGMA application_id = 1", "not a score cache"),
        ("UPDATE scores SET numbers = '['", "Cannot use the score cache"),
    ],
)
def test_a_bad_score_cache_is_named_and_untouched(tmp_path, spoil, cause):
    cache = tmp_path / "scores.db"
    search = partial(ms.search, ms.Function(sum, 8, name="count"), budget=5, cache=cache)
    search()
    sql(cache, f"{spoil}; PRAGMA wal_checkpoint(TRUNCATE)")
    before = cache.read_bytes()
    with pytest.raises(ms.MetasearchError, match=cause):
        search()
    assert cache.read_bytes() == before


def test_the_log_of_a_deleted_storage_does_not_spoil_the_next(site, undisturbed):
    site.paused(command(TUNE, "--seed", 1)).kill()
    site.database.unlink()
    site.run(TUNE).ends()
    assert answer(site.study()) == undisturbed["table"]


@pytest.mark.parametrize("storage", ["my studies/a b.db", "why?/x?mode=ro.db", "100%/%41#é.db"])
def test_odd_characters_in_a_path(site, storage):
    site.run(TUNE, "--trials", 1, "--storage", storage).ends()
    site.run("export s --out best.json --storage", storage).ends()
    folder = (site / storage).parent
    assert {path.name for path in site.folder.iterdir()} == {"t.csv", "best.json", folder.name}
    assert (folder / "s.json").read_text() == (site / "best.json").read_text()
    assert (site / storage).is_file()


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "config")
        assert reader.read() == "config"
    assert pipe.is_fifo()


def test_a_private_file_stays_private(tmp_path):
    (config := tmp_path / "c.json").touch(0o600)
    write_text(config, "config")
    assert config.stat().st_mode & 0o777 == 0o600
