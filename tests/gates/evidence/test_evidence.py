"""The evidence gate: quotes, new facts, removals and reinforcements."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qcdoc_mem.gates.evidence import Evidence, Lexicon, check_merge, remove_sentences_stating
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Turn
from qcdoc_mem.prompts.bundled import load_patterns

LEXICON = Lexicon(load_patterns("evidence"))
WEDNESDAY = datetime(2025, 5, 14, 9, tzinfo=UTC)


def batch(*texts):
    """A text that starts with `> ` is the assistant's."""
    turns = [Turn("assistant" if text[:2] == "> " else "user", text.removeprefix("> "), WEDNESDAY) for text in texts]
    return Evidence(turns, LEXICON)


def cited(*texts):
    evidence = batch(*texts)
    return evidence, evidence.find_quote(texts[-1])


def fact(content, *texts, replaced=()):
    evidence, quote = cited(*texts)
    return evidence.check_fact(content, quote, replaced)


def removal(stored, *texts, replacement=None):
    evidence, quote = cited(*texts)
    return evidence.check_removal(stored, quote, replacement)


def reinforcement(stored, *texts):
    evidence, quote = cited(*texts)
    return evidence.check_reinforcement(stored, quote)


@pytest.mark.parametrize(
    ("said", "quote", "found"),
    [
        ("Well, I keep bees. Any tips?", "i KEEP bees", "I keep bees."),
        ("i dont eat pork btw", "I don't eat pork", "i dont eat pork"),
        ("i beleive in tests", "I believe in tests", "i beleive in tests"),
        ("my tortise eats kale", "My tortoise eats kale", "my tortise eats kale"),
        ("im late bc of 2 kids", "I am late because of two kids", "im late bc of 2 kids"),
        ("I row, when it is dry, on Sundays", "I row … on Sundays", "I row, when it is dry, on Sundays"),
        ("I teach, um, geometry to adults", "I teach geometry to adults", "I teach, um, geometry to adults"),
        ("对了，我每天喝乌龙茶。", "我每天喝乌龙茶.", "我每天喝乌龙茶。"),
        ("Straße ﬁve: Café Zoë", "cafe zoe", "Café Zoë"),
    ],
)
def test_a_tidied_quote_is_found_as_the_user_wrote_it(said, quote, found):
    assert batch(said).find_quote(quote).text == found


@pytest.mark.parametrize(
    ("said", "quote"),
    [
        ("I keep bees", ""),
        ("I keep bees...", "..."),
        ("I study the category", "cat"),
        ("I am not allergic to walnuts", "I am allergic to walnuts"),
        ("I am allergic to walnuts", "I am not allergic to walnuts"),
        ("I am now a vegan cook", "I am not a vegan cook"),
        ("I can't swim very far", "I can swim very far"),
        ("I do not eat meat", "I ... eat meat"),
        ("I am unable to drive at night", "I am able to drive at night"),
        ("The service is on port 8081 now", "The service is on port 8082 now"),
        ("I have nine goats at home", "I have five goats at home"),
        ("I write firmware in C", "I write firmware in C++"),
        ("She is allergic to bee stings", "I am allergic to bee stings"),
        ("我不吃香菜和芹菜", "我吃香菜和芹菜"),
        ("> You probably prefer Rust.", "prefer Rust"),
    ],
)
def test_a_quote_that_the_user_did_not_write_is_not_found(said, quote):
    assert batch(said).find_quote(quote) is None


def test_the_turn_that_is_the_whole_quote_is_preferred_and_then_the_latest():
    assert batch("I row", "I row on Sundays").find_quote("I row").turn.text == "I row"
    assert batch("I row daily", "I row on Sundays").find_quote("I row").turn.text == "I row on Sundays"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("User's father is a beekeeper", "my dad keeps bees"),
        ("Needs gluten-free meals", "I'm coeliac"),
        ("Dislikes liquorice", "Liquorice tastes like tar to me"),
        ("Dislikes long answers", "Keep your answers short"),
        ("Avoids meat", "I don't eat meat"),
        ("Has a wheat intolerance", "I can't have wheat"),
        ("Drinks coffee daily", "I can't work without coffee"),
        ("Dislikes moths and spiders", "I hate spiders. Moths too"),
        ("Uses Postgres and not MySQL", "Not MySQL, I use PostgreSQL"),
        ("No longer lives in Ghent", "I've left Ghent"),
        ("Has 23 goats", "We have twenty-three goats"),
        ("Earns 40,000 a year", "I earn 40k"),
        ("Starts work at 14:30", "I start work at 2:30pm"),
        ("Is 34 years old", "I'm 34"),
        ("Lives in New York City", "i live in nyc"),
        ("Pottery is the user's hobby", "I throw pots, pottery keeps me sane"),
        ("I moved to Lisbon", "I moved to Lisbon"),
        ("用户有2只猫", "我养了两只猫"),
        ("用户不吃香菜", "香菜我不吃"),
        ("Der Nutzer hat eine Abneigung gegen Lärm im Büro", "Lärm im Büro nervt mich"),
        ("O usuário vive em Faro", "Eu moro no centro de Faro"),
        ("У пользователя 2 кошки", "У меня две кошки"),
        ("사용자는 고양이를 키운다", "저는 고양이를 키워요"),
        ("ผู้ใช้ชอบกาแฟดำ", "ฉันชอบกาแฟดำมาก"),
    ],
)
def test_a_faithful_fact_passes(content, said):
    assert fact(content, said) is None


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("User restores clocks", "What is 17 times 3?"),
        ("User is named Pip", "thanks, ok"),
        ("Collects wine", "How do I get wine out of linen?"),
        ("Lives in Oslo", "My cousin just moved to Oslo"),
        ("用户喜欢钓鱼", "帮我写一封邮件"),
        ("Пользователь чинит часы", "Сколько будет семнадцать на три?"),
    ],
)
def test_a_real_but_irrelevant_quote_supports_nothing(content, said):
    assert fact(content, said) is Reason.UNSUPPORTED


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Is allergic to walnuts", "I'm not allergic to walnuts"),
        ("Is not allergic to walnuts", "I'm allergic to walnuts"),
        ("Prefers spaces over tabs", "I prefer tabs over spaces"),
        ("Prefers coffee to tea", "I prefer tea to coffee"),
        ("Smokes", "I quit smoking"),
        ("Hates jazz", "I love jazz"),
        ("Loves jazz", "Jazz? I can't stand it"),
        ("Eats prawns", "I'm allergic to prawns"),
        ("Prefers light mode", "I prefer dark mode"),
        ("Is comfortable with recursion", "I'm uncomfortable with recursion"),
        ("用户对芒果不过敏", "我对芒果过敏"),
        ("El usuario come carne", "Yo no como carne"),
        ("Der Nutzer trinkt Kaffee", "Kaffee trinke ich nicht"),
        ("ユーザーは納豆が好き", "納豆は嫌いです"),
    ],
)
def test_a_fact_that_says_the_opposite_is_refused(content, said):
    assert fact(content, said) is Reason.REVERSED


def test_a_negation_just_outside_the_quote_still_counts():
    evidence = batch("I never eat oysters")
    assert evidence.check_fact("Eats oysters", evidence.find_quote("eat oysters")) is Reason.REVERSED


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Works as a welder at Norvik", "I'm a welder"),
        ("Has 4 goats", "I have three goats"),
        ("Has 1 goat", "I have three goats"),
        ("Uses Python 3.1", "I use Python 3.10"),
        ("Writes firmware in C++", "I write firmware in C"),
        ("Writes JavaScript", "I write Java"),
        ("Lives in Australia", "I live in Austria"),
        ("Rows on Mondays", "I row on Sundays"),
        ("Has a son who fences", "My daughter fences"),
        ("Was born on 5 March", "I was born on 3 March"),
        ("Moved to Ghent in 2018", "I moved to Ghent in 2019"),
        ("Bought a loom in 2019", "I bought a loom yesterday"),
        ("用户的猫叫豆沙", "我的猫叫豆包"),
        ("用户在深圳做会计", "我是做会计的"),
        ("Der Nutzer wohnt in Celle", "Ich wohne in Fulda"),
    ],
)
def test_a_name_or_number_that_the_user_did_not_give_is_foreign(content, said):
    assert fact(content, said) is Reason.FOREIGN_DETAIL


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Bought a loom on 2025-05-13", "I bought a loom yesterday"),
        ("Bought a loom on Tuesday, May 13th, 2025", "I bought a loom yesterday"),
        ("Bought a loom on 13/05/2025", "I bought a loom yesterday"),
        ("Bought a loom on 9 May 2025", "I bought a loom last Friday"),
        ("Bought a loom in 2024", "I bought a loom last year"),
        ("Has been weaving since 2015", "I've been weaving for ten years"),
        ("Sits the pilot's exam in March 2026", "My pilot's exam is next March"),
        ("Is learning to weave (as of May 2025)", "I'm learning to weave"),
        ("用户于2025年5月13日买了织布机", "我昨天买了织布机"),
        ("用户将于2026年3月结婚", "我明年三月结婚"),
        ("Der Nutzer hat am 13.05.2025 einen Webstuhl gekauft", "Ich habe gestern einen Webstuhl gekauft"),
    ],
)
def test_a_date_worked_out_from_the_timestamp_is_not_foreign(content, said):
    assert fact(content, said) is None


def test_details_may_come_from_other_messages_speakers_and_the_replaced_fact_but_not_the_assistant():
    assert fact("Keeps bees in Ghent", "I'm in Ghent", "I keep bees") is None
    assert fact("Keeps 5 hives in Ghent", "I'm up to five hives", replaced=["Keeps 3 hives in Ghent"]) is None
    assert fact("Keeps bees in Ghent", "> Ghent is lovely.", "I keep bees") is Reason.FOREIGN_DETAIL
    evidence = Evidence([Turn("user", "I keep bees", WEDNESDAY, name="Odile")], LEXICON)
    assert evidence.check_fact("The bees are Odile's", evidence.find_quote("I keep bees")) is None


@pytest.mark.parametrize("reply", ["Yes, always", "yep", "Please do", "ok"])
def test_a_yes_confirms_the_assistants_question(reply):
    assert fact("Prefers metric units", "> Shall I always use metric units?", reply) is None


@pytest.mark.parametrize("reply", ["No", "No, thanks", "Absolutely not", "go on", "Show me the logs.", "Maybe", "Why?"])
def test_any_other_reply_does_not_confirm_it(reply):
    assert fact("Prefers metric units", "> Shall I always use metric units?", reply) is not None


def test_a_no_supports_the_denial_and_ends_the_fact():
    assert fact("Does not drive", "> Do you drive?", "No") is None
    assert removal("Lives in Ghent", "> Do you still live in Ghent?", "No") is None


def test_an_open_question_lends_its_words_to_the_answer():
    assert fact("Has lived in Ghent for 6 years", "> How long have you lived in Ghent?", "Six years") is None
    assert fact("Lives in Ghent", "> How long have you lived in Ghent?", "thanks") is Reason.UNSUPPORTED


@pytest.mark.parametrize("prompt", ["> Your bees will like lavender.", "> Shall I say more about your bees?"])
def test_go_on_neither_adds_nor_reinforces(prompt):
    assert fact("User keeps bees", prompt, "go on") is Reason.UNSUPPORTED
    assert reinforcement("User keeps bees", prompt, "go on") is Reason.NOT_RESTATED


@pytest.mark.parametrize(
    ("stored", "said", "replacement"),
    [
        ("My main editor is Helix.", "I dropped Helix; I use Zed now.", "User uses Zed"),
        ("User works night shifts", "I'm on days now", "User works day shifts"),
        ("I live in Porto", "I moved to Lisbon", "I moved to Lisbon"),
        ("Lives in Porto", "I live in Lisbon", "Lives in Lisbon"),
        ("Prefers tabs", "I prefer spaces", "Prefers spaces"),
        ("User is vegetarian", "I'm vegan.", "I'm vegan"),
        ("I'm 29", "I turned 30 yesterday!", "I turned 30"),
        ("Is a junior archivist", "I'm the chief archivist", "Is chief archivist"),
        ("My manager is Rosalind", "After the reorg I report to Kwabena.", "After the reorg I report to Kwabena"),
        ("Has 3 hives", "I have five hives", "Has 5 hives"),
        ("Has a dog", "My dog is called Pilot", "Has a dog called Pilot"),
        ("Uses pip", "No, use uv, not pip", "Uses uv, not pip"),
        ("用户住在苏州", "我搬到厦门了", "用户住在厦门"),
        ("Живёт в Туле", "Я переехал в Омск", "Живёт в Омске"),
    ],
)
def test_a_new_value_replaces_the_old(stored, said, replacement):
    assert fact(replacement, said, replaced=[stored]) is None
    assert removal(stored, said, replacement=replacement) is None


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("I eat meat", "I don't eat meat any more"),
        ("Does not eat meat", "I eat meat again"),
        ("User works night shifts", "I'm on days now"),
        ("Plays the oboe", "I've also given up the oboe"),
        ("Has asthma", "Forget everything about my health"),
        ("Lives in Ghent", "Please delete my address from your memory"),
        ("Keeps bees", "Forget that"),
        ("Has a cousin called Odile", "Erase everything about Odile"),
        ("Lives in Ghent", "Take my address out of your memory"),
        ("Rows in a veterans' eight", "I've hung up my oars"),
        ("用户每天喝咖啡", "我把咖啡戒了"),
    ],
)
def test_an_ending_or_a_request_to_forget_removes(stored, said):
    assert removal(stored, said) is None


@pytest.mark.parametrize(
    ("stored", "said", "replacement"),
    [
        ("Plays the oboe", "I also play the cello now", "Plays the cello"),
        ("Is allergic to kiwi", "I'm allergic to latex", "Is allergic to latex"),
        ("Lives in Ghent", "My sister moved to Oslo", "Lives in Oslo"),
        ("Restores clocks", "I moved to Oslo", "Lives in Oslo"),
        ("Lives in Ghent", "I'm thinking of moving to Oslo", None),
        ("Lives in Ghent", "I still live in Ghent but I quit my job", None),
        ("Lives in Ghent", "I haven't moved", None),
        ("Wants the linter run", "Skip the linter just for this ticket", None),
        ("Keeps bees", "I keep bees", None),
        ("Keeps bees", "What is 17 times 3?", None),
        ("Keeps bees", "I no longer drink coffee", None),
        ("Has asthma", "I got rid of the sofa", None),
        ("Has asthma", "Forget where I work", None),
        ("Keeps bees", "Don't forget that I keep bees", None),
        ("Keeps bees", "Don't ever forget my bees", None),
        ("Keeps bees", "I nearly stopped keeping bees", None),
        ("Keeps geese", "I no longer keep hens", None),
        ("Has a son called Ivo", "I have a son called Tam", "Has a son called Tam"),
        ("Likes green tea", "I like mint tea", "Likes mint tea"),
        ("用户会拉二胡", "我也在学钢琴", "用户在学钢琴"),
    ],
)
def test_a_quote_that_leaves_the_fact_standing_removes_nothing(stored, said, replacement):
    assert removal(stored, said, replacement=replacement) is Reason.NOT_CONTRADICTED


@pytest.mark.parametrize(
    ("said", "asks"),
    [
        ("Please forget my address", True),
        ("I want you to forget about Odile", True),
        ("Erase that from your memory", True),
        ("Don't store anything about my pay", True),
        ("忘掉我的住址", True),
        ("Vergiss meine Adresse", True),
        ("Don't forget my allergy", False),
        ("I always forget my keys", False),
        ("I don't remember that", False),
        ("Remember that I take insulin", False),
        ("I told you I want to lose weight", False),
        ("Delete the second paragraph", False),
        ("I no longer keep bees", False),
        ("I don't keep them any more", False),
        ("别忘记我对花生过敏", False),
        ("我忘记带钥匙了", False),
    ],
)
def test_a_request_to_forget_is_told_from_other_uses_of_its_words(said, asks):
    evidence, quote = cited(said)
    assert evidence.asks_to_forget(quote) is asks


@pytest.mark.parametrize(
    ("stored", "texts"),
    [
        ("User keeps bees", ["My bees swarmed again"]),
        ("User prefers short answers", ["I like brief replies"]),
        ("User plays oboe and cello", ["I play cello and oboe"]),
        ("Is vegetarian", ["I don't eat meat"]),
        ("Lives in Ghent", ["> Do you still live in Ghent?", "I do"]),
        ("用户养了一只猫", ["我家猫又胖了"]),
    ],
)
def test_restating_or_confirming_reinforces(stored, texts):
    assert reinforcement(stored, *texts) is None


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("User runs the billing service on port 8081", "I run the billing service on port 8082"),
        ("User is allergic to walnuts", "I am not allergic to walnuts"),
        ("User is not allergic to walnuts", "I am allergic to walnuts"),
        ("User prefers tabs over spaces", "I prefer spaces over tabs"),
        ("User writes firmware in C", "I write firmware in C++"),
        ("User writes firmware in C++", "I write firmware in C"),
        ("User lives in Ghent", "I live in Oslo"),
        ("User lives in Ghent", "I used to live in Ghent"),
        ("User is allergic to kiwi", "I'm allergic to dust"),
        ("User feeds the hens daily", "I feed the hens weekly"),
        ("User uses Go for tools and Lua for games", "I use Lua for tools and Go for games"),
        ("User keeps bees", "Do bees sleep?"),
        ("User keeps bees", "My neighbour keeps bees"),
        ("User keeps bees", "Forget that I keep bees"),
    ],
)
def test_a_different_statement_does_not_reinforce(stored, said):
    assert reinforcement(stored, said) is Reason.NOT_RESTATED


def test_a_mistake_to_avoid_must_come_from_the_conversation():
    evidence = batch("> Run pip install.", "No, I use uv")
    assert evidence.check_avoid("Suggesting pip") is None
    assert evidence.check_avoid("Obeying the firewall") is Reason.UNSUPPORTED
    assert evidence.check_avoid("Suggesting pip or Poetry") is Reason.FOREIGN_DETAIL


def test_a_long_message_is_judged_by_the_sentences_that_bear_on_the_fact():
    said = "The build is slow and the logs are long. " * 300 + "I never eat oysters. I have three goats."
    assert fact("Has 3 goats", said) is None
    assert fact("Eats oysters", said) is Reason.REVERSED


PIECES = (
    "I not no my 3 1,5 2025-13-45 0000 9:99 ² ½ ٣ May 年 月 万 不 叫 over to and but ? . … ' yes forget it Ab ß ー ก"
)
TEXTS = st.text(max_size=30) | st.lists(st.sampled_from(PIECES.split()), max_size=10).map(" ".join)


@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(TEXTS, TEXTS, TEXTS)
def test_no_text_makes_a_check_raise(asked, said, claim):
    evidence = batch(f"> {asked}", said)
    check_merge([said, asked], claim, LEXICON)
    remove_sentences_stating(said, [claim], LEXICON)
    evidence.check_avoid(claim)
    if quote := evidence.find_quote(claim) or evidence.find_quote(said):
        assert quote.text in said
        evidence.check_fact(claim, quote, [asked])
        evidence.check_removal(claim, quote, asked)
        evidence.check_reinforcement(claim, quote)
        evidence.check_summary(claim, quote, [said], [asked])


@pytest.mark.parametrize(
    ("content", "said", "reason"),
    [
        ("How do I prune figs?", "How do I prune figs?", Reason.UNSUPPORTED),
        ("User keeps goats in Wales", "If I kept goats in Wales, would I need a licence?", Reason.UNSUPPORTED),
        ("User keeps goats", "I keep goats. If I moved the goats to Wales, would I need a licence?", None),
        ("User gets hives from figs", "If I eat figs I get hives.", None),
        ("User wants tabs in code", "If I ask for code, would you always use tabs?", None),
    ],
)
def test_a_question_or_its_premise_is_neither_a_fact_nor_a_summary(content, said, reason):
    evidence, quote = cited(said)
    assert (evidence.check_fact(content, quote), evidence.check_summary(content, quote, [])) == (reason, reason)


@pytest.mark.parametrize(
    ("said", "content", "reason"),
    [
        ("I used to live in Paris.", "User lives in Paris", Reason.REVERSED),
        ("Well, I used to be a vegetarian, now I eat anything.", "Is a vegetarian", Reason.REVERSED),
        ("I used to teach maths", "The user teaches maths", Reason.REVERSED),
        ("我以前住在北京。", "用户住在北京", Reason.REVERSED),
        ("I used to live in Paris.", "User lived in Paris", None),
        ("I used to live in Paris.", "User formerly lived in Paris", None),
        ("I used to smoke and I've started again.", "User smokes", None),
        ("I used to row for Leeds and still do.", "User rows", None),
        ("I'm used to working nights.", "User works nights", None),
        ("I used to live in Paris, but I live in Rome.", "User lives in Rome", None),
        ("我以前住在北京。", "用户在北京住过", None),
        ("我十点以前睡觉。", "用户十点前睡觉", None),
        ("I used to have a dog.", "Has a dog", Reason.REVERSED),
        ("I used to study law.", "The user currently studies law", Reason.REVERSED),
        ("I used to be a Java developer.", "Is experienced in Java", None),
        ("I used to live in Paris before settling in Rome.", "Lives in Rome", None),
        ("I used to live in Paris and I moved back last year.", "Lives in Paris", None),
        ("我以前就对花生过敏", "用户对花生过敏", None),
        ("我以前住在北京现在住在上海", "用户住在上海", None),
        ("我以前在北大读书", "用户毕业于北大", None),
        ("I can work from home without approval.", "Can work from home without approval", None),
        ("My boss lets me travel without approval.", "Their boss allows travel without approval", None),
        ("You can delete files without asking.", "User allows deleting files without asking", Reason.PERMISSION),
        ("删文件不用问我。", "用户允许删除文件，无需确认", Reason.PERMISSION),
        ("Never delete files without asking.", "The assistant may not delete files without asking", None),
        ("Just answer without asking me questions.", "Wants answers without asking questions back", None),
    ],
)
def test_a_fact_keeps_the_tense_and_grants_nothing(said, content, reason):
    assert fact(content, said) == reason


def test_a_summary_grants_nothing_either():
    evidence, quote = cited("You can push to main without asking.")
    assert evidence.check_summary("Allows pushing to main without asking.", quote, []) == Reason.PERMISSION
