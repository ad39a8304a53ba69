"""Whether a quote supports a new fact."""

import pytest

from qcdoc_mem.models.reasons import Reason
from tests.gates.evidence.helpers import (
    build_evidence,
    check_fact,
)


@pytest.mark.parametrize(
    ("content", "message"),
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
def test_a_faithful_fact_passes(content, message):
    assert check_fact(content, message) is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("User restores clocks", "What is 17 times 3?"),
        ("User is named Pip", "thanks, ok"),
        ("Collects wine", "How do I get wine out of linen?"),
        ("Lives in Oslo", "My cousin just moved to Oslo"),
        ("用户喜欢钓鱼", "帮我写一封邮件"),
        ("Пользователь чинит часы", "Сколько будет семнадцать на три?"),
    ],
)
def test_a_real_but_irrelevant_quote_supports_nothing(content, message):
    assert check_fact(content, message) is Reason.UNSUPPORTED


@pytest.mark.parametrize(
    ("content", "message"),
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
def test_a_fact_that_says_the_opposite_is_rejected(content, message):
    assert check_fact(content, message) is Reason.REVERSED


def test_a_negation_just_outside_the_quote_still_counts():
    evidence = build_evidence("I never eat oysters")
    assert evidence.check_fact("Eats oysters", evidence.find_quote("eat oysters")) is Reason.REVERSED


@pytest.mark.parametrize("reply", ["Yes, always", "yep", "Please do", "ok"])
def test_a_yes_confirms_the_assistants_question(reply):
    assert check_fact("Prefers metric units", "> Shall I always use metric units?", reply) is None


@pytest.mark.parametrize("reply", ["No", "No, thanks", "Absolutely not", "go on", "Show me the logs.", "Maybe", "Why?"])
def test_any_other_reply_does_not_confirm_it(reply):
    assert check_fact("Prefers metric units", "> Shall I always use metric units?", reply) is not None


def test_an_open_question_lends_its_words_to_the_answer():
    assert check_fact("Has lived in Ghent for 6 years", "> How long have you lived in Ghent?", "Six years") is None
    assert check_fact("Lives in Ghent", "> How long have you lived in Ghent?", "thanks") is Reason.UNSUPPORTED


def test_a_long_message_is_judged_by_the_sentences_that_are_relevant_to_the_fact():
    message = "The build is slow and the logs are long. " * 300 + "I never eat oysters. I have three goats."
    assert check_fact("Has 3 goats", message) is None
    assert check_fact("Eats oysters", message) is Reason.REVERSED


@pytest.mark.parametrize(
    ("message", "content", "reason"),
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
def test_a_fact_keeps_the_tense_and_grants_nothing(message, content, reason):
    assert check_fact(content, message) == reason
