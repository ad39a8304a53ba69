"""What the user asks not to be remembered reaches no file, no model and no search."""

import threading

import pytest
from langchain_core.messages import HumanMessage

from qcdoc_mem.conversations.privacy_phrases import PrivacyPhrases, without_private_blocks
from qcdoc_mem.prompts.bundled import load_patterns
from tests.support.agents import config
from tests.support.common import WAIT_SECONDS, add, assistant, contents, files_containing, remove, user, write_files

PHRASES = PrivacyPhrases(load_patterns("privacy"))
OK = assistant("OK.")
HIKING = user("I like hiking.")
BEES = user("I keep bees.")
LUPUS = user("I have lupus.")
ECHO = assistant("Lupus can be tiring.")


def send(memory, messages, how, thread_id="t"):
    """Submit a conversation in one call, one message at a time, or as a transcript that grows."""
    if how == "at once":
        memory.remember_conversation(messages, thread_id=thread_id)
        return
    for position, message in enumerate(messages):
        if how == "one by one":
            memory.remember_conversation([message], thread_id=thread_id)
        else:
            memory.remember_conversation(messages[: position + 1], thread_id=thread_id)


def shown_to(model):
    """Return every conversation that the model was sent, in lower case."""
    prompts = [model.prompt(number) for number in range(len(model.requests))]
    return " ".join(prompt.split("<conversation>")[-1] for prompt in prompts).lower()


@pytest.fixture(params=["at once", "one by one", "growing"])
def how(request):
    return request.param


@pytest.mark.parametrize(
    "text",
    [
        "Don't remember this: I have lupus.",
        "I have lupus. Please don’t remember this.",
        "dont save this but i have lupus",
        "I have lupus (do not store that).",
        "I have lupus, but don't remember that.",
        "DO NOT RECORD THIS. I have lupus",
        "Off the record, I have lupus.",
        "I have lupus - off the record.",
        "off the record i have lupus",
        "This is strictly off the record: I have lupus.",
        "Just between you and me, I have lupus.",
        "I'm telling you this in confidence: I have lupus.",
        "I have lupus. I'd rather you didn't keep that.",
        "I have lupus. Can you not save this?",
        "I have lupus, keep this out of your memory.",
        "I have lupus. Keep it to yourself.",
        "Don't add this to your memory: I have lupus.",
        "Don't save or store this information. I have lupus.",
        "Please don't remember that I have lupus.",
        "I have lupus, this stays between us.",
        "[off the record] I have lupus",
        "I have lupus please dont remember this lol",
        "Don't remember this 🙏 I have lupus",
        "Don't save this until I have seen my doctor.",
        "Hey don't remember this but I have lupus",
        "I have lupus. Don't store this in your long-term memory.",
        "Completely off the record, I have lupus.",
        "Hmm, don't remember that.",
        "If the user is anonymous, don't save this conversation.",
        "The bot should do this: don't store anything from this chat.",
        "Let's go off the record. I have lupus. Back on the record.",
        "Don't remember that, I have lupus.",
        "Off the record: from now on I am sober.",
        "别记住这个，我有哮喘",
        "Don't remember this conversation, was it last week?",
        "Don't remember my password, how do I reset it?",
        "Oh, don't remember that!",
        "Sorry, don't remember my login.",
        "For guest users, don't store this conversation.",
        "In incognito mode, don't save my messages.",
        "My lawyer said, this conversation is off the record.",
    ],
)
def test_a_request_is_recognised_and_covers_only_its_own_message(text):
    request = PHRASES.find_request(text)
    assert request is not None
    assert not any((request.previous_message, request.next_message, request.rest_of_chat, request.topic))


@pytest.mark.parametrize(
    "text",
    [
        "I don't remember this song.",
        "I really don't remember this.",
        "Don't remember this song at all, who sings it?",
        "I saw the film but don't remember it.",
        "Why don't you remember this?",
        "You don't remember that?",
        "My kids never remember that.",
        "I don't remember that I said so.",
        "The senator spoke off the record.",
        "Wipe the dust off the record.",
        'What does "off the record" mean?',
        "The distance between us is 3 km.",
        "Don't store it in the fridge.",
        "Don't save this file yet.",
        "Never store the session, use a JWT.",
        "This thread is private, so I can't see it.",
        "Don't store this session, use a JWT instead.",
        "Stop the loop and don't save anything.",
        "From now on, don't log anything.",
        "My sources often want to go off the record.",
        "Don't store my password in plain text.",
        "Keep it private.",
        "接下来的步骤不用记录日志",
        "I was at the party and don't remember anything.",
        "I've grown in confidence.",
        "Don't forget that I am vegan.",
        "Forget that I am vegan.",
        "Remember this: I am vegan.",
        "这首歌我特别记住了",
    ],
)
def test_an_ordinary_sentence_is_not_a_request(text):
    assert PHRASES.find_request(text) is None


@pytest.mark.parametrize(
    ("text", "covers"),
    [
        ("Don't remember that.", "previous_message"),
        ("Oh, and please don't remember this.", "previous_message"),
        ("Good. Keep all that out of your memory please, this is a shared account.", "previous_message"),
        ("That was off the record.", "previous_message"),
        ("Don't remember what I just told you.", "previous_message"),
        ("刚才说的别记了", "previous_message"),
        ("Can I tell you something off the record?", "next_message"),
        ("Don't remember what I'm about to tell you.", "next_message"),
        ("Off the record.", "next_message"),
        ("Let's go off the record.", "rest_of_chat"),
        ("From now on, don't remember anything.", "rest_of_chat"),
        ("Don't remember anything for the rest of this chat.", "rest_of_chat"),
        ("Don't remember anything I say from now on.", "rest_of_chat"),
        ("The rest of this conversation is off the record.", "rest_of_chat"),
        ("Off the record for the rest of this chat.", "rest_of_chat"),
        ("Off the record from here on.", "rest_of_chat"),
        ("Everything from here on is off the record.", "rest_of_chat"),
        ("Everything I say from now on is off the record.", "rest_of_chat"),
        ("For the rest of this chat, please don't save anything I tell you.", "rest_of_chat"),
        ("Don't save anything after this point.", "rest_of_chat"),
        ("Nothing I say from now on should be remembered.", "rest_of_chat"),
        ("Everything after this is off the record.", "rest_of_chat"),
        ("Turn off memory for this chat.", "rest_of_chat"),
        ("Don't remember this, or anything else I say in this chat.", "rest_of_chat"),
        ("Stop remembering.", "rest_of_chat"),
        ("If you don't mind, let's go off the record.", "rest_of_chat"),
        ("Let's go off the record if that's ok.", "rest_of_chat"),
        ("Don't remember anything I say unless I tell you to.", "rest_of_chat"),
        ("Don't remember anything I say, even when I ask.", "rest_of_chat"),
        ("From now on, everything is off the record.", "rest_of_chat"),
        ("As I said, don't save my messages.", "rest_of_chat"),
        ("Don't remember this conversation if you can help it.", "whole_chat"),
        ("Don't remember this conversation, ok?", "whole_chat"),
        ("从现在开始不要记住我说的话", "rest_of_chat"),
        ("Don't remember anything from this chat.", "whole_chat"),
        ("Please don't save this conversation.", "whole_chat"),
        ("This whole conversation is off the record.", "whole_chat"),
        ("Keep this chat off the record.", "whole_chat"),
        ("Don't remember anything I say in this conversation.", "whole_chat"),
    ],
)
def test_a_request_can_cover_other_messages(text, covers):
    request = PHRASES.find_request(text)
    assert getattr(request, covers)
    # It covers nothing wider.
    if covers != "whole_chat":
        assert not request.whole_chat
    if covers not in ("whole_chat", "rest_of_chat"):
        assert not request.rest_of_chat


@pytest.mark.parametrize(
    ("text", "remaining"),
    [
        ("a <private>b</private> c", "a\nc"),
        ("a <PRIVATE>b <private>c</private> d</Private> e", "a\ne"),
        ("a <private reason='x'>b", "a"),
        ("a</private> b", "b"),
        ("a `<private>` b", "a `<private>` b"),
        ("a `<private>b</private>`", "a `\n`"),
        ("a <privateer> b", "a <privateer> b"),
    ],
)
def test_private_tags_may_be_nested_or_unbalanced(text, remaining):
    assert without_private_blocks(text) == remaining


@pytest.mark.parametrize(
    "private",
    [
        [user("I have lupus. Please don't remember this."), ECHO],
        [user("<private>I have lupus.</private> What is for dinner?"), ECHO],
        [user("Please don't remember that I have lupus."), ECHO],
        [user("Can I tell you something off the record?"), OK, LUPUS, ECHO],
        [user("Let's go off the record."), OK, user("Hello"), OK, LUPUS, ECHO, user("Back on the record."), OK],
    ],
)
def test_private_words_and_their_echo_are_never_queued_kept_or_sent(opened, model, root, private, how):
    memory = opened(model=model.settings, keep_conversations_days=1, background_extraction=False)
    later = [user("Any tips?"), assistant("Rest, given your lupus."), user("Fine"), OK, user("Thanks"), ECHO]
    later += [user("Ask me something."), assistant("Do you have pets?"), BEES]
    send(memory, [HIKING, OK, *private, *later], how)
    assert files_containing(root, "lupus") == []
    assert memory.flush()["ok"]
    assert "hiking" in shown_to(model)
    assert "pets" in shown_to(model)
    assert "bees" in shown_to(model)
    assert "lupus" not in shown_to(model)
    assert memory.search("bees")["results"]


@pytest.mark.both_stores
def test_the_rest_of_a_chat_stays_private_in_another_process_and_other_threads_do_not(opened):
    opened().remember_conversation([HIKING, user("Don't remember anything from now on.")], thread_id="t")
    memory = opened()
    assert memory.remember_conversation([OK, LUPUS], thread_id="t")["queued"] == 0
    memory.remember_conversation([LUPUS], thread_id="t", again=True)
    memory.propose([user("I have gout.")], {"add": [add("Has gout", "I have gout")]}, thread_id="t")
    memory.remember_conversation([BEES], thread_id="other")
    memory.flush()
    assert contents(memory) == ["I keep bees", "I like hiking"]


def test_with_no_thread_id_only_the_same_transcript_stays_private(opened):
    memory = opened()
    said = [HIKING, OK, user("Let's go off the record."), assistant("Go on."), user("Well"), assistant("Yes?"), LUPUS]
    send(memory, said, "growing", thread_id=None)
    memory.remember_conversation([BEES])
    memory.flush()
    assert contents(memory) == ["I keep bees", "I like hiking"]


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("at once", "Don't remember that."),
        ("one by one", "Don't remember that I have lupus."),
        ("growing", "Don't remember that."),
    ],
)
def test_a_message_that_is_made_private_while_queued_reaches_no_model(opened, model, root, how, said):
    memory = opened(model=model.settings, keep_conversations_days=1, background_extraction=False)
    send(memory, [HIKING, OK, LUPUS, ECHO, user(said), OK, BEES], how)
    memory.flush()
    assert "hiking" in shown_to(model)
    assert "bees" in shown_to(model)
    assert "lupus" not in shown_to(model)
    assert files_containing(root, "lupus") == []


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("said", "remaining"),
    [
        ("Don't remember that.", ["I keep bees", "I like hiking"]),
        ("Don't remember that I have asthma.", ["I keep bees", "I like hiking"]),
        ("Don't keep anything about my health.", ["I keep bees", "I like hiking"]),
        ("Don't remember anything from this chat.", ["I keep bees"]),
    ],
)
def test_what_was_already_extracted_from_a_private_message_is_forgotten(opened, said, remaining):
    memory = opened(keep_conversations_days=1)
    memory.remember_conversation([BEES], thread_id="other")
    memory.remember_conversation([HIKING, OK, user("I have asthma."), assistant("Asthma, I see.")], thread_id="t")
    memory.flush()
    assert "I have asthma" in contents(memory)
    memory.remember_conversation([user(said)], thread_id="t")
    memory.flush()
    assert contents(memory) == remaining
    assert memory.search("asthma")["results"] == []


@pytest.mark.both_stores
def test_a_message_that_is_made_private_during_the_model_call_stores_nothing(memory, model, root):
    model.reply = {"add": [add("Has lupus", "I have lupus")]}
    model.gate.clear()
    memory.remember_conversation([LUPUS], thread_id="t")
    flushing = threading.Thread(target=memory.flush)
    flushing.start()
    assert model.called.wait(WAIT_SECONDS)
    memory.remember_conversation([OK, user("Don't remember that.")], thread_id="t")
    model.gate.set()
    flushing.join(WAIT_SECONDS)
    assert contents(memory) == files_containing(root, "lupus") == []


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("thread_id", "said"), [("t", "Don't remember this: I have lupus."), (None, "Hi. <private>I have lupus.</private>")]
)
def test_a_hosts_proposal_leaves_no_private_text_in_a_fact_a_review_or_a_receipt(opened, root, said, thread_id):
    memory = opened(keep_conversations_days=1)
    additions = [add("Has lupus", "I have lupus"), add("Has lupus", "I like hiking"), add("Likes hiking", "hiking")]
    memory.propose([HIKING, OK, user(said), ECHO], {"add": additions}, thread_id=thread_id)
    assert contents(memory) == ["Likes hiking"]
    assert files_containing(root, "lupus") == []


def test_a_request_that_names_a_topic_can_only_remove(memory, learn, model):
    said = "I have lupus. Don't keep anything about my health, it is personal."
    learn(said)
    assert model.requests == []
    fact_id = memory.remember("Has asthma")["id"]
    quote = "Don't keep anything about my health"
    learn(said, remove=[remove(fact_id, quote)], add=[add("Wants nothing kept about health", quote)])
    assert contents(memory) == []
    assert "lupus" not in shown_to(model)


def test_an_answer_after_a_private_exchange_is_not_read_as_answering_an_earlier_question(opened):
    memory = opened()
    offer = assistant("Shall I always use metric units?")
    send(
        memory, [HIKING, offer, user("Off the record, I have lupus."), assistant("Want tips?"), user("Yes.")], "growing"
    )
    memory.flush()
    assert contents(memory) == ["I like hiking"]


def test_the_user_can_say_on_the_record_what_was_private_before(opened, how):
    memory = opened()
    asthma = user("I have asthma.")
    send(memory, [asthma, OK, user("Don't remember that."), assistant("Fine.")], how)
    memory.flush()
    assert contents(memory) == []
    memory.remember_conversation([asthma], thread_id="t")
    memory.flush()
    assert contents(memory) == ["I have asthma"]


def test_an_agent_keeps_the_rest_of_its_thread_private(build, memory, model):
    agent = build()
    for text in ("I like hiking.", "Let's go off the record.", "I have lupus.", "Back on the record. I keep bees."):
        agent.invoke({"messages": text}, config())
    memory.flush()
    assert "hiking" in shown_to(model)
    assert "bees" in shown_to(model)
    assert "lupus" not in shown_to(model)


def test_a_teams_own_phrase_is_enforced_too(opened, tmp_path):
    write_files(tmp_path / "prompts", {"patterns/signals/nl.yaml": "private: ['onder ons']"})
    memory = opened(prompts_dir=tmp_path / "prompts")
    assert memory.remember_conversation([user("Onder ons: I have asthma.")])["queued"] == 0


@pytest.mark.both_stores
def test_a_human_message_that_a_program_wrote_is_neither_extracted_nor_kept(opened, root):
    memory = opened(keep_conversations_days=1)
    report = HumanMessage("I live in Berlin.", additional_kwargs={"lc_source": "async_subagent"})
    memory.remember_conversation([report, user("I live in Berlin.", lc_source="scheduler"), BEES], thread_id="t")
    memory.flush()
    assert contents(memory) == ["I keep bees"]
    assert files_containing(root, "berlin") == []


@pytest.mark.parametrize(
    ("said", "removes"),
    [
        ("Don't remember that, please.", True),
        ("Please don't save that.", True),
        ("Please don't save this conversation.", True),
        ("That was off the record.", True),
        ("Keep all that out of your memory, this is a shared account.", True),
        ("Don't save that.", False),
        ("Don't save this chat, just export it.", False),
        ("Don't remember this conversation, it must have been last week.", False),
        ("Can you not remember that?", False),
    ],
)
def test_only_a_plain_request_removes_what_is_stored(opened, said, removes):
    memory = opened()
    for message in (HIKING, user(said)):
        memory.remember_conversation([message], thread_id="t")
        memory.flush()
    assert contents(memory) == ([] if removes else ["I like hiking"])


@pytest.mark.parametrize(
    ("said", "remaining"),
    [
        ("My boss said, on the record, that I was fine.", None),
        ("Are we back on the record?", None),
        ("I have lupus, ok back on the record. I keep bees.", "I keep bees."),
        ("Turn memory back on.", ""),
    ],
)
def test_only_a_plain_request_goes_back_on_the_record(said, remaining):
    assert PHRASES.text_after_resuming(said) == remaining


@pytest.mark.both_stores
@pytest.mark.parametrize("how", ["at once", "one by one"])
def test_a_fork_of_an_erased_chat_is_still_off_the_record(opened, how):
    memory = opened()
    chat = [user("Let's go off the record.", id="a"), assistant("OK.", id="b"), user("I like jazz.", id="c")]
    memory.remember_conversation(chat, thread_id="t")
    memory.forget()
    send(memory, [*chat, user("I have asthma.", id="d")], how, "fork")
    memory.flush()
    assert contents(memory) == []


@pytest.mark.both_stores
@pytest.mark.parametrize(
    ("how", "said"), [("at once", "Don't remember that."), ("one by one", "Don't remember that I have asthma.")]
)
def test_a_fork_does_not_add_a_message_that_was_made_private(opened, how, said):
    memory = opened(background_extraction=False)
    chat = [user("I have asthma.", id="a"), assistant("OK.", id="b")]
    send(memory, [*chat, user(said, id="c")], how)
    memory.remember_conversation([*chat, user("I keep bees.", id="d")], thread_id="fork")
    memory.flush()
    assert contents(memory) == ["I keep bees"]


def test_a_fork_does_not_add_what_came_before_the_words_that_resume(opened):
    memory = opened()
    said = user("I have asthma. Back on the record. I keep bees.", id="c")
    send(memory, [user("Let's go off the record.", id="a"), OK, said], "at once")
    memory.remember_conversation([said], thread_id="fork")
    memory.flush()
    assert contents(memory) == ["I keep bees"]


@pytest.mark.parametrize(
    "said",
    [
        "I have lupus and forget my pills.",
        "I want you to know I have lupus and forget my pills.",
        "It was lupus so please forget that I asked.",
        "Can you believe I have lupus and forget my pills?",
        "I take prednisone, and forget my lupus pills most days.",
        "Did you forget that I have lupus?",
        "Clear thinking is hard when lupus wipes things from your memory.",
        "Can you help with my lupus and forget the small talk?",
    ],
)
def test_words_before_a_request_to_forget_stay_off_the_record(memory, model, root, said):
    memory.remember("Lives in Oslo")  # With nothing to remove, no request to forget reaches the model.
    send(memory, [user("Let's go off the record."), OK, user(said)], "one by one")
    memory.flush()
    assert "lupus" not in shown_to(model)
    assert files_containing(root, "lupus") == []


@pytest.mark.parametrize(
    "said",
    [
        "Can you please forget that I live in Oslo?",
        "I want you to forget that I live in Oslo.",
        "I'd like you to forget that I live in Oslo.",
        "Can you please stop remembering that I live in Oslo?",
        "Could you take Oslo out of your memory?",
        "OK, now forget that I live in Oslo.",
        "Please remove Oslo from your memory.",
        "Forget that I keep bees. I have lupus. Forget that I live in Oslo.",
    ],
)
def test_a_plain_request_to_forget_is_obeyed_off_the_record(memory, said):
    fact_id = memory.remember("Lives in Oslo")["id"]
    receipt = memory.propose([user("Let's go off the record."), OK, user(said)], {"remove": [remove(fact_id, said)]})
    assert receipt["rejected"] == []
    assert contents(memory) == []


def test_a_host_may_quote_all_of_a_message_that_asks_to_drop_a_topic(memory, root):
    said = "Don't keep anything about my health. It got worse in Zqxville."
    fact_id = memory.remember("User has epilepsy")["id"]
    receipt = memory.propose([user(said)], {"remove": [remove(fact_id, said)]})
    assert receipt["rejected"] == []
    assert contents(memory) == []
    assert files_containing(root, "zqxville") == []


@pytest.mark.both_stores
def test_no_hash_of_a_word_outlives_forget(opened, root):
    memory = opened()
    memory.remember_conversation([user("Don't remember that I have lupus.")], thread_id="t")
    assert files_containing(root, "_codes")
    memory.forget()
    assert files_containing(root, "_codes") == []


@pytest.mark.both_stores
@pytest.mark.parametrize("said", [user("Don't remember that."), user("<private>I have lupus.</private>", id="m2")])
def test_a_message_that_is_made_private_later_leaves_the_receipts(opened, model, root, said):
    memory = opened(model=model.settings)
    before = [user("Hello", id="m1"), assistant("Hi.", id="a1")]
    model.reply = {"add": [add("Has lupus", "I have lupus", durability="temporary")]}
    memory.remember_conversation([*before, user("I have lupus.", id="m2")], thread_id="t")
    assert memory.flush()["receipts"][0]["rejected"][0]["content"] == "Has lupus"
    memory.remember_conversation([*before, said] if "id" in said else [said], thread_id="t")
    assert files_containing(root, "lupus") == []


@pytest.mark.parametrize(
    "said",
    [
        [user("Let's go off the record."), user("I have lupus, so forget that I have asthma.")],
        [user("From now on, don't remember that I have asthma."), BEES],
    ],
)
def test_a_request_to_remove_is_obeyed_whatever_else_is_private(opened, root, said):
    memory = opened(background_extraction=False)
    memory.remember("I have asthma")
    send(memory, said, "one by one")
    assert files_containing(root, "lupus") == []
    memory.flush()
    assert contents(memory) == (["I keep bees"] if BEES in said else [])


@pytest.mark.both_stores
def test_a_fork_does_not_add_a_private_message_whose_id_is_a_number(opened):
    memory = opened()
    chat = [user("I have asthma.", id="1"), OK]
    send(memory, [*chat, user("Don't remember that.", id="3")], "growing")
    memory.remember_conversation(chat, thread_id="fork")
    memory.flush()
    assert contents(memory) == []


@pytest.mark.parametrize("said", ["Don't remember that.", "Forget that I have asthma."])
def test_a_request_is_obeyed_again_after_an_erasure_if_every_id_is_1(opened, said):
    memory = opened()
    memory.remember_conversation([user(said, id="1")], thread_id="t")
    memory.forget()
    for text in ("I have asthma.", said):
        memory.remember_conversation([user(text, id="1")], thread_id="next week")
        memory.flush()
    assert contents(memory) == []


@pytest.mark.parametrize(
    "said",
    [
        "Did you forget that I am allergic to walnuts?",
        "How could you forget that I am allergic to walnuts?",
        "How on earth could you forget that I am allergic to walnuts?",
        "Why do you forget that I am allergic to walnuts?",
        "You always forget that I am allergic to walnuts.",
        "You seem to forget that I am allergic to walnuts.",
    ],
)
def test_a_complaint_about_forgetting_is_not_a_request_to_forget(opened, said):
    memory = opened()
    fact_id = memory.remember("Is allergic to walnuts")["id"]
    memory.propose([user(said)], {"remove": [remove(fact_id, said)]})
    memory.remember_conversation([user(said)], thread_id="for the rules")
    assert memory.flush()["ok"] is True
    assert contents(memory) == ["Is allergic to walnuts"]


def test_in_chinese_too_only_a_request_that_opens_its_clause_leaves_a_chat_that_is_off_the_record(memory, model):
    memory.remember("住在奥斯陆")
    chat = [
        user("Let's go off the record."),
        OK,
        user("我有狼疮所以总是忘掉吃药。我一忙，就把狼疮的药忘掉了。"),
        OK,
        user("请您忘掉奥斯陆。"),
    ]
    send(memory, chat, "one by one")
    memory.flush()
    shown = shown_to(model)
    assert "狼疮" not in shown
    assert "请您忘掉奥斯陆" in shown


@pytest.mark.parametrize(
    ("fact", "said", "stays"),
    [
        ("Lives in Oslo", "How about you forget that I live in Oslo?", False),
        ("住在奥斯陆", "请你忘记我住在奥斯陆。", False),
        ("住在奥斯陆", "你是不是可以忘掉我住在奥斯陆？", False),
        ("住在奥斯陆", "你怎么忘记我住在奥斯陆了？", True),
    ],
)
def test_a_request_is_told_from_a_complaint_that_has_the_same_words(memory, fact, said, stays):
    fact_id = memory.remember(fact)["id"]
    memory.propose([user(said)], {"remove": [remove(fact_id, said)]})
    assert (fact in contents(memory)) == stays
