"""Which project a repository gets, and what becomes of the record of it."""

import asyncio
import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from mcp import Client

from qcdoc_mem import open_memory
from qcdoc_mem.mcp.server import build_server
from qcdoc_mem.operations.git import describe_plain_folder, find_repository, normalize_remote
from qcdoc_mem.service import manager_and_defaults
from qcdoc_mem.service.projects import ProjectNames
from tests.support.common import WAIT_SECONDS, write_files

ACME = "git@github.com:acme/app.git"
ZENITH = "https://github.com/zenith/app"


def repository(place, **remotes):
    sections = (f'[remote "{name}"]\n\turl = {url}\n' for name, url in remotes.items())
    return write_files(Path(place).absolute(), {".git/config": "[core]\n\tbare = false\n" + "".join(sections)})


def clone(place, created, **remotes):
    """Make a repository with the file that git writes once, when it creates one."""
    description = write_files(repository(place, **remotes), {".git/description": "Unnamed"}) / ".git/description"
    os.utime(description, (created, created))
    return place


def project(memory, place, user_id=None):
    found = find_repository(Path(place)) or describe_plain_folder(Path(place))
    return ProjectNames(*manager_and_defaults(memory), actor="hook").claim(found, user_id)


@pytest.mark.parametrize(
    ("key", "url"),
    [
        ("github.com/acme/app", ACME),
        ("github.com/acme/app", "https://GitHub.com/Acme/App/"),
        ("github.com/acme/app", "github.com:acme/app"),
        ("github.com/acme/app", "ssh://git@ssh.github.com:443/acme/app.git"),
        ("github.com/acme/app", "https://ada:hunter2@github.com/acme/app.git"),
        ("github.com/acme/app", "https://ada:hun@ter/2#@github.com/acme/app.git"),
        ("github.com/acme/app", "https://github.com/acme/app.git?private_token=hun@ter2"),
        ("dev.azure.com/acme/web/app", "git@ssh.dev.azure.com:v3/acme/web/app"),
        ("dev.azure.com/acme/web/app", "https://acme@dev.azure.com/acme/web/_git/app"),
        ("git.acme.test/web/app", "https://git.acme.test:8443/scm/web/app.git"),
        ("git.acme.test/web/app", "ssh://git@git.acme.test:7999/web/app.git"),
        ("/nowhere/app", "file:///nowhere/app.git"),
        ("/nowhere/app", "../app/.git"),
    ],
)
def test_the_spellings_of_a_remote_are_one_and_carry_no_credentials(key, url):
    assert normalize_remote(url, Path("/nowhere/clone")) == key


@pytest.mark.skipif(shutil.which("git") is None, reason="git is not installed")
def test_the_worktrees_of_a_real_repository_are_that_repository():
    def git(*arguments):
        identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.org"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    git("init", "app")
    git("-C", "app", "remote", "add", "backup", ZENITH)
    git("-C", "app", "remote", "add", "origin", ACME)
    git("-C", "app", "commit", "--allow-empty", "-m", "Start")
    git("-C", "app", "worktree", "add", "../fix")
    git("clone", "--bare", "app", "site.git")
    git("-C", "site.git", "worktree", "add", "../one")
    git("-C", "site.git", "worktree", "add", "../two")
    found = find_repository(Path("app"))
    assert (found.name, found.remotes) == ("app", ("github.com/acme/app", "github.com/zenith/app"))
    assert find_repository(Path("fix/src")) == found
    git("-C", "app", "remote", "set-url", "origin", "git@github-work:acme/app.git")
    git("-C", "app", "gc")
    assert find_repository(Path("app")).created == found.created != ""
    assert find_repository(Path("one")) == find_repository(Path("two"))
    assert find_repository(Path("one")).name == "site"


@pytest.mark.parametrize(
    "config",
    [
        f'\ufeff[Remote "origin"]\r\n  URL="{ACME}" ; moved\r\n',
        f'[core]\n\tbare\n[remote "origin"]\n\tfetch = a\n\tfetch = b\n\t\turl = {ACME}\n[core]\n',
        f'[alias]\n\tl = log \\\n\t\t--format=%h\n[remote "origin"]\n\turl = {ACME}\n\turl = {ZENITH}\n',
        f'[remote "origin"] url = {ACME}\n',
    ],
)
def test_the_remote_is_found_however_the_config_was_edited(config):
    write_files(Path("app"), {".git/config": config})
    assert find_repository(Path("app")).remotes == ("github.com/acme/app",)


@pytest.mark.both_stores
def test_the_first_repository_of_a_name_keeps_it_with_its_notes(opened):
    memory = opened()
    memory.note("App", "Where I stopped", "Next: the discounts.", type="handoff")
    places = [repository("a/app", origin=ACME), repository("b/app", origin=ZENITH), repository("c/app"), "x/c/app"]
    names = [project(memory, place) for place in places]
    assert names[:3] == ["App", "zenith-app", "c-app"]
    assert names[3].startswith("app-")
    assert [project(opened(), place) for place in reversed(places)] == names[::-1]
    assert ["discounts" in memory.context(project=name)["context"] for name in names] == [True, False, False, False]
    assert project(memory, places[1], user_id="bo") == "app"


@pytest.mark.both_stores
def test_clones_share_a_project_unless_one_already_has_notes_of_its_own(opened):
    memory = opened()
    memory.note("app-old", "Plan", "Keep the old API.")
    assert project(memory, repository("app", origin=ACME)) == "app"
    assert project(memory, repository("app-copy", origin="https://github.com/acme/app")) == "app"
    assert project(memory, repository("app-old", origin=ACME)) == "app-old"
    assert project(memory, "app") == "app"


@pytest.mark.both_stores
def test_a_repository_keeps_its_project_when_it_gains_a_remote_is_forked_or_moves(opened):
    memory = opened()
    assert project(memory, repository("app")) == "app"
    assert project(memory, repository("app", origin=ACME)) == "app"
    assert project(memory, repository("moved/renamed", origin=ACME)) == "app"
    assert project(memory, repository("app", origin="git@github.com:ada/app", upstream=ACME)) == "app"


@pytest.mark.parametrize("remotes", [{}, {"origin": ZENITH}])
def test_another_repository_at_the_same_path_is_another_project(opened, remotes):
    memory = opened()
    assert project(memory, repository("app", origin=ACME)) == "app"
    assert project(memory, repository("app", **remotes)) != "app"
    assert project(memory, repository("app", origin=ACME)) == "app"


@pytest.mark.both_stores
def test_a_clone_keeps_its_project_whatever_becomes_of_its_remote(opened):
    memory = opened()
    assert project(memory, clone("app", 1, origin=ACME)) == "app"
    for url in ("git@github-work:acme/app.git", "https://gitlab.com/acme-inc/app"):
        assert project(memory, repository("app", origin=url)) == "app"
        assert project(memory, clone("second", 2, origin=url)) == "app"
    assert project(memory, clone("second", 2, origin=ACME)) == "app"
    assert project(memory, repository("app")) == "app"
    assert project(memory, clone("app", 3, origin=ACME)) == "app"
    assert project(memory, repository("app", origin="git@github.com:acme/shop")) == "app"
    commits = memory.history()["commits"]
    assert project(memory, "app") == "app"
    assert memory.history()["commits"] == commits


@pytest.mark.both_stores
@pytest.mark.parametrize("remotes", [{}, {"origin": ACME}])
def test_a_new_clone_of_another_remote_does_not_get_the_project_of_its_path(opened, remotes):
    memory = opened()
    assert project(memory, clone("app", 1, **remotes)) == "app"
    assert project(memory, clone("app", 2, origin=ZENITH)) == "zenith-app"


def test_a_clone_that_leaves_its_template_does_not_share_with_the_next_one(opened):
    memory = opened()
    assert project(memory, clone("site", 1, origin=ACME)) == "site"
    assert project(memory, repository("site", origin="git@github.com:ada/site")) == "site"
    assert project(memory, clone("shop", 2, origin=ACME)) == "shop"


@pytest.mark.both_stores
def test_a_clone_does_not_take_the_remote_of_another_project(opened):
    memory = opened()
    assert project(memory, clone("scratch", 1, origin=ACME)) == "scratch"
    assert project(memory, clone("app", 2, origin=ZENITH)) == "app"
    assert project(memory, repository("scratch", origin=ZENITH)) == "scratch"
    assert project(memory, clone("work", 3, origin=ZENITH)) == "app"


@pytest.mark.both_stores
def test_a_second_clone_keeps_its_project_when_the_first_changes_its_remote(opened):
    memory = opened()
    assert project(memory, clone("a/app", 1, origin=ACME)) == "app"
    assert project(memory, clone("b/app", 2, origin=ACME)) == "app"
    assert project(memory, repository("a/app", origin="git@github.com:acme/shop")) == "app"
    commits = memory.history()["commits"]
    assert [project(memory, place) for place in ("b/app", "a/app")] == ["app", "app"]
    assert memory.history()["commits"] == commits
    assert project(memory, repository("b/app", origin=ZENITH)) == "zenith-app"


def test_repositories_made_from_one_template_are_not_one_project(opened):
    memory = opened()
    assert project(memory, repository("a/app", origin=ACME)) == "app"
    assert project(memory, repository("b/app", template=ACME, origin=ZENITH)) == "zenith-app"


def test_a_longer_name_is_a_valid_one_that_no_project_has(opened):
    memory, name = opened(), "n" * 60
    memory.note("b-app", "Plan", "These belong to a folder named b-app.")
    names = [project(memory, repository(place)) for place in ("a/app", "b/app", f"a/{name}", f"b/{name}")]
    assert len({"b-app", *names}) == 5
    assert all(memory.note(each, "Plan", "Text")["project"] == each for each in names)


@pytest.mark.both_stores
def test_repositories_that_start_at_once_get_different_names(opened):
    places = [repository(f"{owner}/app") for owner in "abcd"]
    memories = [opened() for _ in places]
    ready = threading.Barrier(len(places))

    def start(memory, place):
        ready.wait(WAIT_SECONDS)
        return project(memory, place)

    with ThreadPoolExecutor(len(places)) as pool:
        names = list(pool.map(start, memories, places))
    assert (len(set(names)), names.count("app")) == (4, 1)


@pytest.mark.both_stores
def test_the_record_is_not_a_note_that_is_listed_found_counted_or_pruned(opened):
    memory = opened()
    project(memory, repository("a/app", origin=ACME))
    assert (memory.notes(), memory.search("acme repository")["results"]) == ({"notes": [], "projects": {}}, [])
    assert memory.context(project="app")["context"] == ""
    assert sum(row["notes"] for row in memory.status()["counts"]) == 0
    memory.prune(project="app", note_days=0)
    assert project(memory, repository("b/app")) == "b-app"


@pytest.mark.both_stores
def test_the_record_is_exported_and_erased_with_the_user(opened, tmp_path):
    memory = opened()
    project(memory, repository("a/app", origin="https://ada:hunter2@github.com/acme/app"))
    memory.export(tmp_path / "all.md")
    assert "hunter2" not in (tmp_path / "all.md").read_text()
    memory.forget()
    assert ProjectNames(*manager_and_defaults(memory)).name_of(find_repository(repository("b/app"))) == "app"
    memory.import_memory(tmp_path / "all.md")
    assert project(memory, "b/app") == "b-app"


def test_the_record_survives_a_backup_and_a_copy_to_the_other_store(opened, run, database, tmp_path):
    memory = opened()
    project(memory, repository("a/app"))
    run("backup", "--output", str(tmp_path / "backup.tar.gz"))
    memory.forget()
    run("restore", str(tmp_path / "backup.tar.gz"), "--yes")
    run("copy", "--to", database)
    with open_memory(database_url=database) as copied:
        assert (project(copied, repository("b/app")), project(copied, "a/app")) == ("b-app", "app")


def test_read_only_memory_tells_repositories_apart_and_records_nothing(opened):
    project(opened(), repository("a/app"))
    reader = opened(read_only=True)
    assert (project(reader, "a/app"), project(reader, repository("b/app"))) == ("app", "b-app")
    assert len(reader.history()["commits"]) == 1


def test_a_stdio_server_takes_the_name_with_its_first_note_and_tells_the_next_repository(opened):
    memory = opened()
    first = build_server(*manager_and_defaults(memory), folder=repository("a/app"))
    assert ('"app"' in first.instructions, memory.history()["commits"]) == (False, [])

    async def write_a_note():
        async with Client(first) as client:
            return await client.call_tool("memory_note", {"project": "app", "title": "Plan", "content": "Text"})

    assert not asyncio.run(write_a_note()).is_error
    assert '"b-app"' in build_server(*manager_and_defaults(memory), folder=repository("b/app")).instructions
