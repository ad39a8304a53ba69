"""Which facts count as duplicates, and which must both be kept."""

import pytest

from qcdoc_mem.gates.dedup import DuplicateIndex, DuplicateRules
from qcdoc_mem.prompts.bundled import load_patterns

RULES = DuplicateRules(load_patterns("duplicates"))


def build_index(**facts):
    index = DuplicateIndex(RULES)
    for fact_id, text in facts.items():
        index.add(fact_id, text)
    return index


def parse_pairs(table):
    return [tuple(line.strip().split(" | ")) for line in table.strip().splitlines()]


SAME = """
    User prefers short answers | user prefers short answers.
    User prefers short answers | The user prefers short answers
    USER OWNS A KAYAK | User owns a kayak
    User Owns A Kayak | User owns a kayak
    Owns a kayak | User owns the kayak!
    User's kayak is red | My kayak is red
    User's a welder | The user is a welder
    User is a vegetarian | User is vegetarian
    I've never flown | User has never flown
    I'd rather walk | I would rather walk
    I'm left-handed | User is left handed
    Can't swim | User cannot swim
    User doesn't drive | User does not drive
    They're twins | They are twins
    User lives in Ghent | User currently lives in Ghent
    FYI, the user rows on Sundays | Rows on Sundays, by the way.
    User really likes figs | User likes figs
    User just loves figs | User loves figs
    User studies geology | User is studying geology
    User is learning Welsh | User learns Welsh
    Enjoys baking bread | Enjoys to bake bread
    Loves running at dawn | Love to run at dawn
    Prefers window seats | Prefers a window seat
    User always write tests first | User always writes tests first
    Speaks Welsh, Dutch and Thai | Speaks Thai, Welsh, and Dutch
    Is allergic to cats and pollen | Is allergic to pollen and cats
    Uses Vim and Zed at work | Uses Zed and Vim at work
    Likes green tea and green beans | Likes green beans and green tea
    Has two cats and a dog | Has a dog and two cats
    Hobbies: chess, pottery, judo | Hobbies: judo, chess, pottery
    User's hobbies are chess & judo | User's hobbies are judo and chess
    Is a proffesional gardener | Is a professional gardener
    Keeps a seperate work calendar | Keeps a separate work calendar
    Is a software enginer | Is a software engineer
    Is vegetarain | Is vegetarian
    Has 3 hens | Has three hens
    Takes 5mg at night | Takes 5 mg at night
    Lives in the U.K. | Lives in the UK
    Uses tabs - never spaces | Uses tabs, never spaces
    Runs tests with `tox` | Runs tests with tox
    Is a nurse (night shift) | Is a nurse, night shift
    Works in Düsseldorf | Works in Dusseldorf
    Owns ３ bikes | Owns 3 bikes
    用户喜欢猫和狗。 | 该用户喜欢狗和猫
    用户会说英语、法语和日语 | 用户会说日语、英语和法语
    用户对花生和虾过敏 | 对虾和花生过敏。
    用户用 Rust 写代码 | 用户用Rust写代码。
    用户其实住在苏州 | 我住在苏州
    用户是一名护士 | 用户是护士
    ユーザーは猫と犬が好きです | 犬と猫が好きです。
    El usuario habla inglés y francés | Habla francés y inglés
    Der Nutzer spielt Geige | Spielt Geige.
    🎻 | 🎻
"""
DIFFERENT = """
    is allergic to walnuts | is not allergic to walnuts
    No, sugar is fine | No sugar is fine
    Does not really like figs | Does not like figs
    Just moved to Ghent | Moved to Ghent
    billing runs on port 8081 | billing runs on port 8082
    Keeps the freezer at -18 | Keeps the freezer at 18
    Sleeps 6-8 hours | Sleeps 68 hours
    Dose is .5 ml | Dose is 5 ml
    Dose is 1,5 ml | Dose is 15 ml
    Limit is 10² rows | Limit is 102 rows
    Link is 100 Mb | Link is 100 MB
    Starts at 7 am | Starts at 7 pm
    Blood type is O- | Blood type is O
    Blood type is AB+ | Blood type is AB-
    Budget is $50 | Budget is €50
    Tips 15% | Tips 15
    Wants files <200 lines | Wants files >200 lines
    Wants x != y | Wants x = y
    Passes -v to the tool | Passes -V to the tool
    Works in ~/Work | Works in ~/work
    writes firmware in C | writes firmware in C++
    writes firmware in C# | writes firmware in C++
    Builds on .NET | Builds on NET
    Uses ";" as the delimiter | Uses "," as the delimiter
    Prefers ' for strings | Prefers " for strings
    Prefers snake_case | Prefers snake-case
    Signs off with 👍 | Signs off with 👎
    Signs off with :) | Signs off with :(
    🎻 | 🎺
    ... | !!!
    the | a
    n't | 't
    User | I
    prefers tabs over spaces | prefers spaces over tabs
    Likes green tea and coffee | Likes green coffee and tea
    Has 2 cats and 3 dogs | Has 3 cats and 2 dogs
    Likes tea and coffee with milk | Likes coffee and tea with milk
    Likes tea and coffee | Likes tea or coffee
    Wants soup and bread or salad | Wants salad and bread or soup
    First lints and tests | First tests and lints
    Ranks Go, Zig and Nim in that order | Ranks Nim, Zig and Go in that order
    Works in Ghent and lives in Lille | Works in Lille and lives in Ghent
    Sons Ivo and Jan are 4 and 9 | Sons Ivo and Jan are 9 and 4
    Takes no milk and sugar | Takes sugar and no milk
    User works at a mill | User worked at a mill
    User is a pilot | User was a pilot
    User is adopted | User adopted
    User's doctor | User is a doctor
    Is the owner's son | Is the owner
    Stopped smoking | Stopped to smoke
    Likes to fish | Likes fish
    Likes fishing | Likes fish
    Has a cat | Has cats
    Sister lives in Ghent | Sisters live in Ghent
    Prefers http | Prefers https
    Likes William | Likes Williams
    Has a few meetings | Has few meetings
    fact 12 of worker a | fact 12 of worker b
    worker a saved fact 12 | worker saved fact 12
    Takes vitamin A daily | Takes vitamin daily
    takes vitamin a | takes vitamin
    Has hypothyroidism | Has hyperthyroidism
    friend is kristen | friend is kirsten
    Studies the affect | Studies the effect
    Loves the desert | Loves the dessert
    Teaches collage | Teaches college
    Takes lactase | Takes lactose
    Works in conservation | Works in conversation
    Uses Calendr | Uses Calendar
    Tiene un hermano | Tiene un hermana
    Trabajo en Lima | Trabajó en Lima
    User stories should be short | Stories should be short
    Drinks tea | Drinks tea at night
    用户喜欢猫 | 用户不喜欢猫
    用户养了一只猫 | 用户养了两只猫
    用户喜欢茶胜过咖啡 | 用户喜欢咖啡胜过茶
    用户先跑步和游泳 | 用户先游泳和跑步
    用户也许会搬家 | 用户许会搬家
    我们住在苏州 | 我住在苏州
    ชอบข้าว | ชอบข่าว
    वह काम करता है | वह काम करती है
"""


@pytest.mark.parametrize(("first", "second"), parse_pairs(SAME))
def test_a_surface_difference_is_a_duplicate(first, second):
    assert build_index(stored=first).find_duplicate(second) == "stored"
    assert build_index(stored=second).find_duplicate(first) == "stored"


@pytest.mark.parametrize(("first", "second"), parse_pairs(DIFFERENT))
def test_a_change_of_meaning_is_not_a_duplicate(first, second):
    assert build_index(stored=first).find_duplicate(second) is None
    assert build_index(stored=second).find_duplicate(first) is None


def test_an_exact_copy_is_preferred_then_the_lowest_id():
    index = build_index(c="User keeps bees", b="Keeps bees.", a="The user keeps bees")
    assert index.find_duplicate("User  keeps\nbees") == "c"
    assert index.find_duplicate("keeps bees") == "a"


def test_ignored_discarded_and_rewritten_facts_are_not_found():
    index = build_index(a="Keeps bees", b="Keeps bees", c="Keeps bees")
    assert index.find_duplicate("Keeps bees", ignored_ids={"a"}) == "b"
    index.discard("a")
    index.discard("never added")
    index.add("b", "Keeps hens")
    assert index.find_duplicate("Keeps bees", ignored_ids={"c"}) is None
    assert index.find_duplicate("Keeps hens") == "b"


def test_a_search_reads_only_facts_with_the_same_words():
    index = build_index(**{f"f{number}": f"User keeps hive {number}" for number in range(2000)})
    checked_ids = []

    class RecordingContainer:
        def __contains__(self, fact_id):
            checked_ids.append(fact_id)
            return False

    assert index.find_duplicate("Keeps hive 77.", ignored_ids=RecordingContainer()) == "f77"
    assert checked_ids == ["f77"]


def test_without_word_lists_case_and_punctuation_still_do_not_count():
    index = DuplicateIndex(DuplicateRules({}))
    index.add("a", "Pitää kahvista.")
    assert index.find_duplicate("pitää kahvista") == "a"
    assert index.find_duplicate("Ei pidä kahvista") is None
