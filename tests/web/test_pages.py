"""The web page over HTTP: who is let in, what each page shows, and what each form does."""

import html
import re
import socket
from contextlib import contextmanager

import httpx2
import pytest
from starlette.testclient import TestClient

from qcdoc_mem import MemoryService
from qcdoc_mem.service import manager_and_defaults
from qcdoc_mem.web.app import build_app
from qcdoc_mem.web.login import Login
from qcdoc_mem.web.rendering import render_markdown
from tests.support import sample
from tests.support.common import add, assistant, contents, files_containing, remove, user, web_page, write_files
from tests.support.web import PATHS, in_process, post


@pytest.fixture
def site(root, memory, model):
    sample.fill(memory, model)
    memory.audit()  # This writes out its reads, which another process might otherwise not see for a second.
    with web_page("--data-dir", root) as address, logged_in(address) as client:
        yield client


@contextmanager
def logged_in(address):
    with httpx2.Client(base_url=address.partition("?")[0], follow_redirects=True) as client:
        client.get(address)
        yield client


def main_text(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text.partition("<main")[2])).split())


def test_nothing_is_answered_without_the_secret(opened):
    memory = opened()
    memory.remember("Keeps bees")
    with in_process(memory) as owner:
        stranger = TestClient(owner.app, base_url="http://localhost")
        (name,) = owner.cookies
        form = {"content": "Owns a yacht", "secret": re.search(r'name="secret" value="(.*?)"', owner.get("/").text)[1]}
        responses = [stranger.get(path) for path in (*PATHS, "/?secret=", "/?secret=é", f"/?secret={form['secret']}")]
        responses.append(stranger.get("/", headers={"Cookie": f"{name}=wrong"}))
        responses.append(stranger.post("/do/add", data=form))
        for response in responses:
            assert response.status_code == 403
            assert "set-cookie" not in response.headers
            assert "address that `qcdoc-mem web` printed" in response.text
        assert "Keeps bees" in owner.get("/?secret=from-an-earlier-start").text
    assert contents(memory) == ["Keeps bees"]


def test_the_secret_becomes_a_cookie_and_leaves_the_address(opened):
    login = Login()
    with TestClient(build_app(opened(), login), base_url="http://localhost:9000", follow_redirects=False) as client:
        response = client.get(f"/notes{login.query()}&project=a+b")
        assert response.status_code == 303
        assert response.headers["Location"] == "/notes?project=a+b"
        assert re.fullmatch(r"qcdoc-mem-9000=\S{43}; HttpOnly; Path=/; SameSite=lax", response.headers["Set-Cookie"])
        assert client.get(f"http://localhost:9000//other.test{login.query()}").headers["Location"] == "/other.test"


def test_the_secret_on_a_browsers_command_line_works_once(opened):
    login = Login()
    query = login.single_use_query()
    app = build_app(opened(), login)
    first = TestClient(app, base_url="http://localhost")
    second = TestClient(app, base_url="http://localhost")
    assert query != login.query()
    assert [client.get(f"/{query}").status_code for client in (first, second, first)] == [200, 403, 200]


def test_only_its_own_pages_on_loopback_are_answered(site, memory):
    before = contents(memory)
    own_origin = str(site.base_url).rstrip("/")
    for path in ("/", "/static/style.css"):
        assert site.get(path, headers={"Host": "memory.example"}).status_code == 421
        assert site.get(path, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}).status_code == 403
    for headers in ({"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert post(site, "add", {**headers, "Sec-Fetch-Dest": "document"}, content="Owns a yacht").status_code == 403
    stale = site.post("/do/add", data={"content": "Owns a yacht", "secret": "é"})
    assert stale.status_code == 403
    assert "Owns a yacht" in main_text(stale)
    assert contents(memory) == before
    assert site.get("/do/add?content=Owns+a+yacht").status_code == 404
    assert "Saved." in main_text(post(site, "add", {"Origin": own_origin}, content="Owns a yacht"))
    for response in (site.get("/"), site.get("/none"), stale):
        assert "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "unsafe" not in response.headers["Content-Security-Policy"]
        assert response.headers["Cache-Control"] == "no-store"


def test_a_link_on_another_site_can_be_followed(opened):
    with in_process(opened()) as client:
        response = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert response.status_code == 200


def test_a_host_header_with_a_user_name_is_refused(opened):
    with in_process(opened()) as client:
        assert client.get("/", headers={"Host": "localhost"}).status_code == 200
        assert client.get("/", headers={"Host": "other.test@localhost"}).status_code == 421


def test_two_host_headers_are_refused(opened):
    with in_process(opened()) as client:
        assert client.get("/", headers=[("Host", "localhost"), ("Host", "other.test")]).status_code == 421


def test_posting_to_an_address_with_the_secret_does_not_log_in(opened):
    login = Login()
    with TestClient(build_app(opened(), login), base_url="http://localhost", follow_redirects=False) as client:
        response = client.post(f"/do/add{login.query()}", data={"content": "Owns a yacht"})
    assert response.status_code == 403
    assert "set-cookie" not in response.headers


def test_a_form_that_is_too_large_is_refused(opened):
    memory = opened()
    with in_process(memory) as client:
        response = post(client, "add", content="Owns a yacht", padding="x" * 8_000_000)
    assert response.status_code == 413
    assert contents(memory) == []


@pytest.mark.both_stores
def test_each_page_shows_what_is_there_or_says_what_to_do(site):
    expected = {
        "/": ("Replaced: Does the bookkeeping in a spreadsheet", "I can't eat sesame", "98% sure", "Top of mind"),
        "/activity": ("Rejected Is tired today it is temporary", "Replaced Does the bookkeeping in a spreadsheet"),
        "/review": ("Has finished two marathons", "a name or number"),
        "/context?project=order-form": ("Latest handoff", "Every fact fits"),
        "/notes?project=order-form": ("Send the pick-up email",),
        "/notes?q=floats": ("Prices are whole cents",),
        "/audit?operation=context&actor=sdk&project=order-form&outcome=ok&query=BAKE": ("What should I bake?",),
        "/status": ("Facts 6", "it is temporary", "Today: 440"),
    }
    for path, parts in expected.items():
        page_text = main_text(site.get(path))
        assert [part for part in parts if part not in page_text] == []
    for path in PATHS[:-1]:
        page_text = main_text(site.get(path, params={"user": "nobody"}))
        assert "bakery" not in page_text
        assert "qcdoc-mem " in page_text or "review_categories" in page_text
    assert "sesame" not in main_text(site.get("/audit?operation=context")) + main_text(site.get("/?category=goal"))
    assert "British" not in main_text(site.get("/activity?show=rejected"))


@pytest.mark.both_stores
def test_erasing_leaves_nothing(site, memory, root):
    site.get("/?q=sesame")
    fact_id = next(fact["id"] for fact in memory.get()["facts"] if "sesame" in fact["content"])
    memory.close()
    response = post(site, "delete", id=fact_id, erase="yes")
    assert "Erased." in main_text(response)
    assert files_containing(root, "sesame") == []
    assert "Erased." not in main_text(site.get(response.url))
    assert [path for path in PATHS if "sesame" in site.get(path).text] == []


def test_long_lists_are_paged_and_bad_parameters_are_explained(site, memory):
    for number in range(30):
        memory.remember(f"Owns stamp {number}", agent_name="coach", at=f"2020-01-{number + 1:02}")
    for path in ("/", "/activity", "/context"):
        pages = [main_text(site.get(path, params={"agent": "coach", "budget": 0, "page": page})) for page in (1, 2, 99)]
        stamps = [set(re.findall(r"Owns stamp (\d+)", page)) for page in pages]
        assert [len(numbers) for numbers in stamps] == [25, 5, 5]
        assert len(stamps[0] | stamps[1]) == 30
    for path, words in (("/?page=x", "whole number"), ("/?agent=a/b", "agent_name"), ("/notes?note=x", "no note")):
        assert site.get(path).status_code == 400
        assert words in main_text(site.get(path))


def test_an_edit_sends_only_what_was_changed(site, memory):
    fact_id = memory.remember("Rows")["id"]
    memory.update_fact(fact_id, content="Rows on Sundays")
    post(site, "edit", id=fact_id, content="Rows", was_content="Rows", confidence="40", was_confidence="100")
    fact = memory.get()["facts"][0]
    assert fact["content"] == "Rows on Sundays"
    assert fact["confidence"] == 0.4


def test_read_only_offers_and_makes_no_change(opened, root, monkeypatch):
    opened().remember("Skis")
    monkeypatch.setenv("QCDOC_MEM_READONLY", "1")
    monkeypatch.setattr("secrets.token_urlsafe", lambda _: "known")
    with in_process(opened()) as client:
        assert [path for path in PATHS if 'method="post"' in client.get(path).text] == []
        assert "read-only" in main_text(client.post("/do/add", data={"secret": "known", "content": "Rows"}))
    assert contents(opened()) == ["Skis"]


def test_it_extracts_nothing_and_with_strict_scope_asks_whose_memory(opened, root, tmp_path):
    opened(background_extraction=False).remember_conversation([user("I live in Porto.")], user_id="ada")
    (tmp_path / "strict.yaml").write_text("memory: {backend_config: {strict_user_scope: true, debounce_seconds: 0}}")
    with web_page("--data-dir", root, "--config", tmp_path / "strict.yaml") as address, logged_in(address) as client:
        assert "Choose a user" in main_text(client.get("/"))
        assert "waiting to be extracted: 1" in main_text(client.get("/activity?user=ada"))


def test_no_page_shows_a_secret_that_is_already_stored(opened):
    with opened(guard=False) as unguarded:
        message = "My card is 4111 1111 1111 1111"
        unguarded.propose([user(message)], {"add": [add(message, message)]})
    with in_process(opened()) as client:
        for path in ("/", "/activity", "/context", "/context?budget=1"):
            page = main_text(client.get(path))
            assert "My card is" in page, path
            assert "4111 1111" not in page, path


def test_a_port_that_is_taken_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another with --port" in run("web", "--port", str(taken.getsockname()[1]), code=1)


def test_a_note_links_only_to_the_web_and_loads_nothing():
    note = "[a](https://example.org) [b](javascript:alert(1)) [c](/do/x) <data:text/html,x> ![d](https://example.org/d.png)"
    assert re.findall(r'<(\w+) \w+="(.*?)"', render_markdown(note)) == [
        ("a", "https://example.org"),
        ("a", "https://example.org/d.png"),
    ]


def test_looking_for_a_fact_does_not_count_as_its_use(opened, root):
    with opened() as memory, in_process(memory) as client:
        memory.remember("Skis")
        assert "Skis" in main_text(client.get("/?q=ski"))
    assert list(root.rglob("fact-usage.json")) == []


def test_an_edit_overwrites_no_newer_text_and_what_was_typed_survives_a_deleted_fact(site, memory):
    fact_id = memory.remember("Has 3 cats")["id"]
    form = {"id": fact_id, "content": "Has 2 cats indoors", "was_content": "Has 2 cats"}
    assert "changed while you were editing" in main_text(post(site, "edit", **form))
    assert "Has 3 cats" in contents(memory)
    memory.delete_fact(fact_id)
    assert "You typed: Has 2 cats indoors" in main_text(post(site, "edit", **form))


def test_activity_shows_what_differs_what_is_undone_and_all_of_a_large_commit(site, memory, tmp_path):
    note = memory.note("p", "Plan", "We talked at length. " * 50 + "Ship on Monday.")
    memory.note("p", "Plan", note["content"].replace("Monday", "Friday"), note_id=note["id"])
    assert re.search("Ship on Monday. … [^…]*Ship on Friday.", main_text(site.get("/activity")))
    memory.undo(memory.history(thread_id="recipes")["commits"][0]["id"])
    assert "Undone" in main_text(site.get("/activity?thread=recipes"))
    for number in range(60):
        memory.remember(f"Owns stamp {number}")
    assert "Added Cannot eat sesame" in main_text(site.get("/activity?show=rejected"))
    memory.import_memory(write_files(tmp_path / "wiki", {f"p/n{number}.md": f"Entry {number}" for number in range(30)}))
    (link,) = re.findall(r'href="(/activity[^"]*commit=[^"]*)"', site.get("/activity").text)
    pages = main_text(site.get(html.unescape(link))) + main_text(site.get(html.unescape(link) + "&page=2"))
    assert len(set(re.findall(r"Entry (\d+)", pages))) == 30


def test_review_shows_what_an_edit_changes_and_acts_for_the_items_own_agent(opened, tmp_path, monkeypatch):
    team = write_files(tmp_path / "team", {"agents/coach/categories.yaml": "sport: Sports"})
    memory = opened(prompts_dir=team, review_categories=["*"])
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    tool.update_fact(memory.remember("Has a nut allergy")["id"], confidence=0.1)
    fact = tool.remember("Rows", agent_name="coach")
    note = tool.note("p", "Log", "Long")
    monkeypatch.setattr("secrets.token_urlsafe", lambda _: "known")
    with in_process(memory) as client:
        assert "100 → 10" in main_text(client.get("/review"))
        assert "Long" in main_text(client.get("/review?agent=coach"))
        assert 'name="agent" value="coach"' in client.get("/review").text
        edits = [(fact, {"agent": "coach", "category": "sport"}), (note, {"content": "Long. " * 600})]
        for item, changes in edits:
            assert "Approved." in main_text(
                client.post("/do/approve", data={"secret": "known", "id": item["review_id"], **changes})
            )
    assert memory.get(agent_name="coach")["facts"][0]["category"] == "sport"


@pytest.mark.both_stores
def test_past_facts_and_answers_are_listed_apart_and_can_be_deleted_and_erased(opened, root):
    memory = opened()
    memory.remember("Lives in Lisbon", subject="Ana", valid_from="2021-05")
    past_id = memory.remember("Lives in Porto", subject="Ana", valid_until="2021-04")["id"]
    reply = "Try Casa Verde on Elm Street."
    memory.propose([user("Where should I eat?"), assistant(reply)], {"add": [add(reply, reply, category="answer")]})
    with in_process(memory) as client:
        for path, shown, hidden in (
            ("/", "Lisbon About Ana From 2021-05", "Porto|Verde"),
            ("/?q=lives+verde", "Lisbon", "Porto|Verde"),
            ("/?show=past&q=lives", "Porto No longer true About Ana Until 2021-04", "Lisbon|Verde"),
            ("/?show=answers&q=verde", reply, "Lisbon|Porto"),
        ):
            page_text = main_text(client.get(path))
            assert shown in page_text
            assert not re.search(hidden, page_text)
        post(client, "delete", id=past_id)
        post(client, "delete", id=memory.get()["answers"][0]["id"], erase="yes")
    assert (memory.get(include_past=True)["total"], files_containing(root, "Verde")) == (1, [])


def test_a_dispute_is_shown_wherever_its_fact_is_and_is_settled_on_the_review_page(opened):
    memory = opened()
    said = "I'm not vegetarian anymore"
    fact_id = memory.remember("Is vegetarian and allergic to peanuts", at="2025-01-01")["id"]
    memory.propose([user(said, timestamp="2025-03-01T12:00:00Z")], {"remove": [remove(fact_id, said)]})
    (item,) = memory.review()["items"]
    with in_process(memory) as client:
        for path in ("/", "/?q=peanuts", "/activity", "/review", "/context?budget=0"):
            page_text = main_text(client.get(path))
            assert f"Possibly outdated since 2025-03-01: {said}" in page_text
            assert "Rejected" not in page_text
        assert "no longer disputed" in main_text(post(client, "keep", id=item["id"]))
        post(client, "undo", commit=memory.history()["commits"][0]["id"])
        assert "is now past" in main_text(post(client, "end", id=item["id"], content="Is allergic to peanuts"))
    assert contents(memory) == ["Is allergic to peanuts"]
