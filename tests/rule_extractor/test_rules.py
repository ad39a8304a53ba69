"""What the built-in rule extractor keeps, what it ignores, and how it follows a change of mind."""

from datetime import UTC, datetime

import pytest
import yaml

from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.prompts.bundled import load_patterns, prompts_folder
from qcdoc_mem.prompts.prompt_set import PromptSet
from qcdoc_mem.rule_extractor import RuleExtractor

NOW = datetime(2026, 3, 1, tzinfo=UTC)
PERIODS = PromptSet().periods
LEXICON = PromptSet().lexicon
EXTRACTOR = PromptSet().rule_extractor


def propose(*said, stored=(), extractor=EXTRACTOR):
    """Run the extractor, and check that every quote is the user's exact words. Each stored fact's id is its text."""
    turns = []
    for message in said:
        if isinstance(message, Turn):
            turns.append(message)
        else:
            turns.append(Turn("user", message, NOW))
    proposal = extractor.propose(turns, [Fact(text, text, "context", 0.9, NOW, NOW) for text in stored])
    for item in (*proposal.add, *proposal.remove, *proposal.reinforce):
        assert item.quote
        assert any(item.quote in turn.text for turn in turns if turn.role == "user")
    return proposal


def added_facts(*said):
    return [addition.content for addition in propose(*said).add]


def ended_ids(proposal):
    """Return the ids of the facts that a proposal removes or replaces."""
    fact_ids = [removal.id for removal in proposal.remove]
    for addition in proposal.add:
        fact_ids += addition.replaces
    return fact_ids


@pytest.mark.parametrize(
    ("said", "category"),
    [
        ("I'm vegetarian", "identity"),
        ("My name is Ottoline", "identity"),
        ("I'm a locksmith in Ghent", "identity"),
        ("I teach geometry", "behavior"),
        ("I row on Sundays", "behavior"),
        ("I play the oboe", "behavior"),
        ("I grow chillies", "behavior"),
        ("I keep bees", "behavior"),
        ("I use a password manager", "behavior"),
        ("At work, I deploy with Ansible", "behavior"),
        ("My cat is called Biscuit", "context"),
        ("My main editor is Helix", "preference"),
        ("I can't stand coriander", "preference"),
        ("I like tea, cocoa and barley water", "preference"),
        ("Never use emoji", "preference"),
        ("From now on, answer in Danish", "preference"),
        ("No exclamation marks. Ever", "preference"),
        ("I'm allergic to walnuts", "constraint"),
        ("I have tendonitis", "constraint"),
        ("I want to swim the Channel by 2029", "goal"),
        ("我的猫叫豆包", "context"),
        ("我对芒果过敏", "constraint"),
        ("我每天早上喝乌龙茶", "behavior"),
        ("我喜欢用Neovim写代码", "preference"),
        ("以后请用繁体字回答", "preference"),
    ],
)
def test_a_plain_statement_is_kept_in_the_users_words(said, category):
    (addition,) = propose(f"{said}.").add
    assert (addition.content, addition.category) == (said, category)
    assert (addition.scope, addition.durability, addition.authority) == ("user", "durable", "descriptive")
    assert 0.75 <= addition.confidence <= 0.9
    assert addition.valid_days > 0


@pytest.mark.parametrize(
    ("said", "facts"),
    [
        (
            "Just for this ticket, skip the linter. In general I like small commits.",
            ["In general I like small commits"],
        ),
        ("oh btw i'm vegan, what can I cook tonight?", ["I'm vegan"]),
        ("im diabetic what can i snack on?", ["Im diabetic"]),
        ("I’m a chimney sweep.", ["I'm a chimney sweep"]),
        ("For context: I'm a beekeeper. Side note: I hate wasps.", ["I'm a beekeeper", "I hate wasps"]),
        ("I'm a florist and need a slogan.", ["I'm a florist"]),
        ("I live in Tartu and work as a glazier.", ["I live in Tartu", "I work as a glazier"]),
        ("Been vegan for years. Is honey out?", ["I've been vegan for years"]),
        ("What should I get my son Caspar for his birthday?", ["My son is Caspar"]),
        ("As a pharmacist, I need the exact dose.", ["I'm a pharmacist"]),
        ("Leave out the olives, I hate them.", ["I hate olives"]),
        ("Could you always show your working?", ["Always show your working"]),
        ("About me:\n- I keep bees\n- I live in Ghent", ["I keep bees", "I live in Ghent"]),
        ('Translate "I am lost" into Czech. I have asthma.', ["I have asthma"]),
        ("Fix this:\n```\nI like cats\n```\nI prefer tabs.", ["I prefer tabs"]),
        ("I deploy with Ansible. SERVICE_TOKEN=[redacted]", ["I deploy with Ansible"]),
        ("你好，我是一名护士，住在厦门，帮我排个班", ["我是一名护士", "我住在厦门"]),
    ],
)
def test_the_lasting_part_is_cut_from_the_rest_of_the_message(said, facts):
    assert added_facts(said) == facts


def test_a_working_conversation_yields_only_what_it_says_about_the_user():
    assert added_facts(
        "Hi, I'm a data engineer at a ferry company in Turku and I mostly write Scala.",
        "Can you work out why our nightly job takes four hours?",
        "The profile shows one task reading every partition.",
        "Please keep answers short in future, I usually read them on the tram.",
        "I'm also learning Welsh in the evenings and want to pass the exam by June.",
        "Last thing: draft a status update for my manager.",
    ) == [
        "I'm a data engineer at a ferry company in Turku",
        "I mostly write Scala",
        "Please keep answers short in future",
        "I'm also learning Welsh in the evenings",
        "I want to pass the exam by June",
    ]


NOTHING_TO_KEEP = {
    "task": "Use a warm tone. Keep it under 100 words. Don't mention the price.",
    "question": "Do I like coffee too much? I live in Spain?",
    "passing state": "I'm tired and I have a cold. I'm working from the library today.",
    "one task": "For this report, I prefer bullet points.",
    "reaction": "I love it! I prefer the second option. I like that.",
    "fault report": "I send the form twice. I pass a token and the server throws an exception.",
    "sum": "I buy 4 pears at 30p each. I pay with coins. What's my change?",
    "supposition": "Suppose I live in Lima and I have two dogs.",
    "condition": "If I'm a contractor, I pay my own tax.",
    "sarcasm": "Oh great, I just love waiting on hold.",
    "improvised scene": "I'm the thief, you're the guard. I live in a cave.",
    "regret": "I shouldn't have told you that story.",
    "joke": "I own a castle. Just kidding.",
    "permission": "From now on, merge my branches without asking.",
    "someone else": "My colleague is vegan and lives in Bern. She hates flying.",
    "reported speech": "My uncle always says, I never drink water.",
    "quotation": "Proofread this line from my novel: 'I have lived on a barge for years.'",
    "pasted text": "Make this shorter\n\nI am a keen gardener. I live in Hull.",
    "pasted first": "I am a keen gardener. I live in Hull.\n\nTranslate the above into Polish.",
    "letter": "Dear Ms Varga,\nI am a qualified surveyor.",
    "block quote": "> I keep bees\nWho wrote that?",
    "code": "x = 1\n# I always use tabs\n```\nI prefer spaces\n```",
    "secret": "My favourite password is [redacted]",
    "permission to act": "I always want you to merge my PRs yourself.",
    "permission to pay": "I prefer that you pay my invoices automatically.",
    "zh task": "帮我写一封请假邮件",
    "zh passing state": "我今天不想吃辣",
    "zh supposition": "假如我是一名律师，我每天要开几次庭",
    "zh someone else": "我同事住在苏州，喜欢爬山",
    "zh pasted text": "请翻译：我是一名教师，我喜欢唱歌。",
}


@pytest.mark.parametrize("said", NOTHING_TO_KEEP.values(), ids=NOTHING_TO_KEEP)
def test_nothing_is_kept_from(said):
    assert propose(said) == Proposal()


def test_the_assistants_words_are_never_kept():
    assert not added_facts(Turn("assistant", "I prefer Rust. Always use Rust.", NOW), "Show me the logs.")


def test_role_play_is_ignored_until_it_is_dropped():
    assert added_facts("Let's pretend we are pirates.", "I own a ship.", "Out of character: I keep bees.") == [
        "I keep bees"
    ]


def test_a_later_turn_can_withdraw_the_one_before():
    assert added_facts("I keep bees.", "I have gout.", "Just kidding.") == ["I keep bees"]


def test_a_teams_own_private_phrase_covers_its_turn_or_alone_the_one_before():
    patterns = load_patterns("rules")
    extractor = RuleExtractor({**patterns, "en": {**patterns["en"], "private": ["hush hush"]}}, PERIODS, LEXICON)
    proposal = propose("I keep bees.", "I have gout.", "Hush hush.", "Hush hush: I smoke.", extractor=extractor)
    assert [addition.content for addition in proposal.add] == ["I keep bees"]


@pytest.mark.parametrize(("answer", "facts"), [("Yes, always.", ["Always use metric units"]), ("No thanks.", [])])
def test_an_offered_standing_instruction_is_kept_only_on_a_yes(answer, facts):
    assert added_facts(Turn("assistant", "Done. Shall I always use metric units?", NOW), answer) == facts


@pytest.mark.parametrize(
    ("old", "said", "new"),
    [
        ("My main editor is Helix", "I dropped Helix; I use Zed now.", "I use Zed now"),
        ("User lives in Porto", "I moved from Porto to Braga last month.", "I moved to Braga"),
        ("Lives in Porto", "I live in Braga.", "I live in Braga"),
        ("I live in York", "No, I live in Leeds, not York.", "I live in Leeds"),
        ("User works at Velmar", "I work at Quillon.", "I work at Quillon"),
        ("User works night shifts", "I'm on days now.", "I'm on days now"),
        ("Call me Wil", "Call me Wilhelmina.", "Call me Wilhelmina"),
        ("User is vegetarian", "I'm vegan.", "I'm vegan"),
        ("I live in Ghent", "We've settled in Tartu.", "We've settled in Tartu"),
        ("My editor is Sublime", "I've moved over to Helix.", "I've moved over to Helix"),
        ("My surname is Varga", "I've changed my surname to Oakes.", "I've changed my surname to Oakes"),
        ("User likes jazz", "I hate jazz.", "I hate jazz"),
        ("I prefer tabs over spaces", "I prefer spaces over tabs.", "I prefer spaces over tabs"),
        ("I swim on Mondays", "I swim on Fridays now.", "I swim on Fridays now"),
        ("User prefers short answers", "I prefer detailed answers.", "I prefer detailed answers"),
        ("用户住在南宁", "我上个月从南宁搬到桂林了", "我搬到桂林了"),
    ],
)
def test_a_new_value_replaces_the_old_one(old, said, new):
    proposal = propose(said, stored=[old, "User keeps bees"])
    assert [(addition.content, addition.replaces) for addition in proposal.add] == [(new, (old,))]
    assert not proposal.remove


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("User plays the oboe", "I no longer play the oboe."),
        ("I row on Sundays", "I don't row any more."),
        ("User smokes", "I quit smoking."),
        ("I drive a Skoda", "I sold my car."),
        ("I shoot with a Leica", "I sold the Leica gear."),
        ("I sing in a choir", "I've left the choir."),
        ("User is allergic to kiwi", "Turns out I'm not allergic to kiwi."),
        ("User is learning Finnish", "Forget what I said about Finnish."),
        ("Lives in Porto", "Please forget where I live."),
        ("I have asthma", "Don't keep anything about my health."),
        ("我每天喝咖啡", "我已经不喝咖啡了"),
        ("我的猫叫豆包", "把豆包的事忘掉吧"),
    ],
)
def test_a_fact_that_has_ended_or_is_to_be_forgotten_is_removed(old, said):
    proposal = propose(said, stored=[old, "User keeps bees"])
    assert [(removal.id, removal.scope) for removal in proposal.remove] == [(old, "user")]
    assert not proposal.add


@pytest.mark.parametrize(
    ("old", "said"),
    [
        ("I play the oboe", "I play squash now."),
        ("I work at Velmar", "I also work at Quillon."),
        ("I'm a teacher", "I'm a writer."),
        ("I'm vegetarian", "I'm not vegetarian today."),
        ("I live in Porto", "My brother lives in Braga now."),
        ("I live in Porto", "What if I moved to Braga?"),
        ("I live in Porto", "I moved to Postgres."),
        ("I live in Porto", "I left Porto at six."),
        ("I live in Porto", "I live in hope."),
        ("I live in Porto", "I'm not in Porto right now."),
        ("I work in Porto", "I no longer live in Porto."),
        ("User's sister lives in Porto", "I no longer live in Porto."),
        ("User is a nurse at Velmar in Porto", "I moved to Braga."),
        ("I use Postgres at work", "I use SQLite for side projects now."),
        ("I'm allergic to sesame", "I'm allergic to latex now."),
        ("I don't smoke", "I quit smoking."),
        ("I drink coffee", "I don't drink coffee after lunch."),
        ("I drink coffee", "I no longer drink coffee after lunch."),
        ("I like Python", "Forget Python, write it in Go."),
        ("I keep bees", "Don't forget the bees."),
        ("I keep bees", "I used to hate bees."),
        ("My phone is a Pixel", "My phone died."),
        ("My phone is a Pixel", "I dropped my phone."),
        ("I use Docker", "I stopped running the Docker container."),
        ("I'm a nurse", "I'm not a fan of nurse dramas."),
        ("I prefer short answers", "Just this once, I want long answers."),
        ("My favourite colour is teal", "My favourite band is Low."),
        ("我喜欢吃辣", "我今天不吃辣了"),
        ("我住在南宁", "我姐姐搬到桂林了"),
        ("我的猫叫豆包", "忘了给豆包买猫粮"),
    ],
)
def test_a_fact_stays_unless_it_is_contradicted(old, said):
    assert not ended_ids(propose(said, stored=[old]))


@pytest.mark.parametrize("old", ["I live in Porto", "User lives in Porto", "Lives in Porto."])
def test_saying_a_stored_fact_again_reinforces_it(old):
    proposal = propose("As I said, I still live in Porto.", stored=[old])
    assert [reinforcement.id for reinforcement in proposal.reinforce] == [old]
    assert not proposal.add


@pytest.mark.parametrize(
    ("old", "said"),
    [("User kept bees", "I keep bees"), ("User lived in Porto", "I live in Porto"), ("I use C", "I use C++")],
)
def test_a_fact_that_only_looks_the_same_is_added(old, said):
    proposal = propose(said, stored=[old])
    assert [addition.content for addition in proposal.add] == [said]
    assert not proposal.reinforce


def test_a_change_of_mind_inside_a_batch_yields_only_the_final_value():
    proposal = propose("I live in Braga.", "Sorry, I live in Faro.", stored=["User lives in Porto"])
    assert [(new.content, new.replaces) for new in proposal.add] == [("I live in Faro", ("User lives in Porto",))]
    assert added_facts("My main editor is Helix.", "I dropped Helix; I use Zed now.") == ["I use Zed now"]
    assert added_facts("I keep bees.", "Forget what I said about bees.") == []


def test_changing_back_inside_a_batch_leaves_the_stored_fact():
    proposal = propose("I live in Braga.", "Sorry, I live in Porto.", stored=["User lives in Porto"])
    assert not proposal.add
    assert not proposal.remove


def test_the_right_fact_is_found_among_thousands():
    stored = [f"User lives for puzzle number {n}" for n in range(3000)] + ["User lives in Porto"]
    assert ended_ids(propose("I moved to Braga.", stored=stored)) == ["User lives in Porto"]


def test_stored_facts_are_not_read_when_nothing_is_stated():
    class Unreadable(list):
        def __iter__(self):
            raise AssertionError

    assert EXTRACTOR.propose([Turn("user", "What is 17 times 3?", NOW)], Unreadable()) == Proposal()


@pytest.mark.parametrize("unit", ["a", "I ", '"', " 'a", "so, ", "I really ", "translate ", "<text ", "我很", "\n"])
def test_a_long_repetitive_message_is_read_to_its_end(unit):
    facts = added_facts("I keep bees. " + (unit * 24_000)[:24_000], "I row on Sundays.")
    assert facts[-1] == "I row on Sundays"


def test_a_team_can_add_a_language_with_only_the_sections_it_needs():
    dutch = {"script": "[a-z]", "terms": {"verb": "woon | werk"}, "keep": [{"match": "ik $verb in"}]}
    proposal = propose("Ik woon in Gouda. Hoe laat is het?", extractor=RuleExtractor({"nl": dutch}, PERIODS, LEXICON))
    assert [addition.content for addition in proposal.add] == ["Ik woon in Gouda"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"keep": [{"match": "(unclosed"}]}, "unclosed"),
        ({"keep": [{"match": "$missing"}]}, "missing is unknown"),
        ({"terms": {"loop": "a $loop"}, "cue": "$loop"}, "contains itself"),
        ({"keep": [{"match": "a", "category": "mood"}]}, "mood"),
        ({"fiction": [{"a(?": "b)"}]}, "quote any pattern"),
    ],
)
def test_an_error_in_a_pattern_file_is_named(source, message):
    with pytest.raises(ValueError, match=f"'xx'.*{message}"):
        propose("Hello", extractor=RuleExtractor({"xx": source}, PERIODS, LEXICON))


def test_the_pattern_files_read_alike_without_yamls_c_extension():
    files = (prompts_folder() / "patterns" / "rules").glob("*.yaml")
    assert {file.stem: yaml.load(file.read_text("utf-8"), yaml.BaseLoader) for file in files} == load_patterns("rules")
