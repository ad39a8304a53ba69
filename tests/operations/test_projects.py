"""Which project a git repository gets, and what happens to the note that records this."""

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


def make_repository(folder, **remotes):
    sections = (f'[remote "{name}"]\n\turl = {url}\n' for name, url in remotes.items())
    return write_files(Path(folder).absolute(), {".git/config": "[core]\n\tbare = false\n" + "".join(sections)})


def make_clone(folder, created, **remotes):
    """Make a repository with the file that git writes once, when it creates one."""
    description = write_files(make_repository(folder, **remotes), {".git/description": "Unnamed"}) / ".git/description"
    os.utime(description, (created, created))
    return folder


def claim_project(memory, folder, user_id=None):
    repository = find_repository(Path(folder)) or describe_plain_folder(Path(folder))
    return ProjectNames(*manager_and_defaults(memory), actor="hook").claim(repository, user_id)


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
    repository = find_repository(Path("app"))
    assert (repository.name, repository.remotes) == ("app", ("github.com/acme/app", "github.com/zenith/app"))
    assert find_repository(Path("fix/src")) == repository
    git("-C", "app", "remote", "set-url", "origin", "git@github-work:acme/app.git")
    git("-C", "app", "gc")
    assert find_repository(Path("app")).created == repository.created != ""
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
    folders = [
        make_repository("a/app", origin=ACME),
        make_repository("b/app", origin=ZENITH),
        make_repository("c/app"),
        "x/c/app",
    ]
    names = [claim_project(memory, folder) for folder in folders]
    assert names[:3] == ["App", "zenith-app", "c-app"]
    assert names[3].startswith("app-")
    assert [claim_project(opened(), folder) for folder in reversed(folders)] == names[::-1]
    assert ["discounts" in memory.context(project=name)["context"] for name in names] == [True, False, False, False]
    assert claim_project(memory, folders[1], user_id="bo") == "app"


@pytest.mark.both_stores
def test_clones_share_a_project_unless_one_already_has_notes_of_its_own(opened):
    memory = opened()
    memory.note("app-old", "Plan", "Keep the old API.")
    assert claim_project(memory, make_repository("app", origin=ACME)) == "app"
    assert claim_project(memory, make_repository("app-copy", origin="https://github.com/acme/app")) == "app"
    assert claim_project(memory, make_repository("app-old", origin=ACME)) == "app-old"
    assert claim_project(memory, "app") == "app"


@pytest.mark.both_stores
def test_a_repository_keeps_its_project_when_it_gains_a_remote_is_forked_or_moves(opened):
    memory = opened()
    assert claim_project(memory, make_repository("app")) == "app"
    assert claim_project(memory, make_repository("app", origin=ACME)) == "app"
    assert claim_project(memory, make_repository("moved/renamed", origin=ACME)) == "app"
    assert claim_project(memory, make_repository("app", origin="git@github.com:ada/app", upstream=ACME)) == "app"


@pytest.mark.parametrize("remotes", [{}, {"origin": ZENITH}])
def test_another_repository_at_the_same_path_is_another_project(opened, remotes):
    memory = opened()
    assert claim_project(memory, make_repository("app", origin=ACME)) == "app"
    assert claim_project(memory, make_repository("app", **remotes)) != "app"
    assert claim_project(memory, make_repository("app", origin=ACME)) == "app"


@pytest.mark.both_stores
def test_a_clone_keeps_its_project_whatever_becomes_of_its_remote(opened):
    memory = opened()
    assert claim_project(memory, make_clone("app", 1, origin=ACME)) == "app"
    for url in ("git@github-work:acme/app.git", "https://gitlab.com/acme-inc/app"):
        assert claim_project(memory, make_repository("app", origin=url)) == "app"
        assert claim_project(memory, make_clone("second", 2, origin=url)) == "app"
    assert claim_project(memory, make_clone("second", 2, origin=ACME)) == "app"
    assert claim_project(memory, make_repository("app")) == "app"
    assert claim_project(memory, make_clone("app", 3, origin=ACME)) == "app"
    assert claim_project(memory, make_repository("app", origin="git@github.com:acme/shop")) == "app"
    commits = memory.history()["commits"]
    assert claim_project(memory, "app") == "app"
    assert memory.history()["commits"] == commits


@pytest.mark.both_stores
@pytest.mark.parametrize("remotes", [{}, {"origin": ACME}])
def test_a_new_clone_of_another_remote_does_not_get_the_project_of_its_path(opened, remotes):
    memory = opened()
    assert claim_project(memory, make_clone("app", 1, **remotes)) == "app"
    assert claim_project(memory, make_clone("app", 2, origin=ZENITH)) == "zenith-app"


def test_a_clone_that_leaves_its_template_does_not_share_with_the_next_one(opened):
    memory = opened()
    assert claim_project(memory, make_clone("site", 1, origin=ACME)) == "site"
    assert claim_project(memory, make_repository("site", origin="git@github.com:ada/site")) == "site"
    assert claim_project(memory, make_clone("shop", 2, origin=ACME)) == "shop"


@pytest.mark.both_stores
def test_a_clone_does_not_take_the_remote_of_another_project(opened):
    memory = opened()
    assert claim_project(memory, make_clone("scratch", 1, origin=ACME)) == "scratch"
    assert claim_project(memory, make_clone("app", 2, origin=ZENITH)) == "app"
    assert claim_project(memory, make_repository("scratch", origin=ZENITH)) == "scratch"
    assert claim_project(memory, make_clone("work", 3, origin=ZENITH)) == "app"


@pytest.mark.both_stores
def test_a_second_clone_keeps_its_project_when_the_first_changes_its_remote(opened):
    memory = opened()
    assert claim_project(memory, make_clone("a/app", 1, origin=ACME)) == "app"
    assert claim_project(memory, make_clone("b/app", 2, origin=ACME)) == "app"
    assert claim_project(memory, make_repository("a/app", origin="git@github.com:acme/shop")) == "app"
    commits = memory.history()["commits"]
    assert [claim_project(memory, folder) for folder in ("b/app", "a/app")] == ["app", "app"]
    assert memory.history()["commits"] == commits
    assert claim_project(memory, make_repository("b/app", origin=ZENITH)) == "zenith-app"


def test_repositories_made_from_one_template_are_not_one_project(opened):
    memory = opened()
    assert claim_project(memory, make_repository("a/app", origin=ACME)) == "app"
    assert claim_project(memory, make_repository("b/app", template=ACME, origin=ZENITH)) == "zenith-app"


def test_a_longer_name_is_a_valid_one_that_no_project_has(opened):
    memory = opened()
    name = "n" * 60
    memory.note("b-app", "Plan", "These belong to a folder named b-app.")
    names = [claim_project(memory, make_repository(folder)) for folder in ("a/app", "b/app", f"a/{name}", f"b/{name}")]
    assert len({"b-app", *names}) == 5
    assert all(memory.note(project_name, "Plan", "Text")["project"] == project_name for project_name in names)


@pytest.mark.both_stores
def test_repositories_that_start_at_once_get_different_names(opened):
    folders = [make_repository(f"{owner}/app") for owner in "abcd"]
    memories = [opened() for _ in folders]
    ready = threading.Barrier(len(folders))

    def start(memory, folder):
        ready.wait(WAIT_SECONDS)
        return claim_project(memory, folder)

    with ThreadPoolExecutor(len(folders)) as pool:
        names = list(pool.map(start, memories, folders))
    assert (len(set(names)), names.count("app")) == (4, 1)


@pytest.mark.both_stores
def test_the_record_is_not_a_note_that_is_listed_found_counted_or_pruned(opened):
    memory = opened()
    claim_project(memory, make_repository("a/app", origin=ACME))
    assert (memory.notes(), memory.search("acme repository")["results"]) == ({"notes": [], "projects": {}}, [])
    assert memory.context(project="app")["context"] == ""
    assert sum(row["notes"] for row in memory.status()["counts"]) == 0
    memory.prune(project="app", note_days=0)
    assert claim_project(memory, make_repository("b/app")) == "b-app"


@pytest.mark.both_stores
def test_the_record_is_exported_and_erased_with_the_user(opened, tmp_path):
    memory = opened()
    claim_project(memory, make_repository("a/app", origin="https://ada:hunter2@github.com/acme/app"))
    memory.export(tmp_path / "all.md")
    assert "hunter2" not in (tmp_path / "all.md").read_text()
    memory.forget()
    assert ProjectNames(*manager_and_defaults(memory)).name_of(find_repository(make_repository("b/app"))) == "app"
    memory.import_memory(tmp_path / "all.md")
    assert claim_project(memory, "b/app") == "b-app"


def test_the_record_survives_a_backup_and_a_copy_to_the_other_store(opened, run, database, tmp_path):
    memory = opened()
    claim_project(memory, make_repository("a/app"))
    run("backup", "--output", str(tmp_path / "backup.tar.gz"))
    memory.forget()
    run("restore", str(tmp_path / "backup.tar.gz"), "--yes")
    run("copy", "--to", database)
    with open_memory(database_url=database) as copied:
        assert (claim_project(copied, make_repository("b/app")), claim_project(copied, "a/app")) == ("b-app", "app")


def test_read_only_memory_tells_repositories_apart_and_records_nothing(opened):
    claim_project(opened(), make_repository("a/app"))
    reader = opened(read_only=True)
    assert (claim_project(reader, "a/app"), claim_project(reader, make_repository("b/app"))) == ("app", "b-app")
    assert len(reader.history()["commits"]) == 1


def test_a_stdio_server_takes_the_name_with_its_first_note_and_tells_the_next_repository(opened):
    memory = opened()
    first = build_server(*manager_and_defaults(memory), folder=make_repository("a/app"))
    assert ('"app"' in first.instructions, memory.history()["commits"]) == (False, [])

    async def write_a_note():
        async with Client(first) as client:
            return await client.call_tool("memory_note", {"project": "app", "title": "Plan", "content": "Text"})

    assert not asyncio.run(write_a_note()).is_error
    assert '"b-app"' in build_server(*manager_and_defaults(memory), folder=make_repository("b/app")).instructions
