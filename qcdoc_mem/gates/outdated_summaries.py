"""Finding the sentences of a summary that rest on a fact which has ended, although they word it differently."""

from collections.abc import Sequence

from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import names_subject
from qcdoc_mem.text.words import remove_sentences


def find_outdated_names(ended: Sequence[Fact], current: Sequence[Fact], lexicon: Lexicon) -> list[str]:
    """Return the names in the facts that have ended, such as an old employer, which no current fact still states."""
    names = []
    for fact in ended:
        for name_words in find_names(parse_passage(fact.content, lexicon)):
            name = " ".join(word.text for word in name_words)
            mentions = [other.content for other in current if name in other.content]
            if name != fact.subject and all(_tells_of_the_past(text, lexicon) for text in mentions):
                names.append(name)
    return names


def remove_sentences_naming(summary: str, names: Sequence[str], lexicon: Lexicon) -> str:
    """Drop "Is an engineer at Globex" once Globex is outdated, but keep "Left Globex in May"."""

    def is_outdated(sentence: str) -> bool:
        has_name = any(names_subject(sentence, name) for name in names)
        return has_name and not _tells_of_the_past(sentence, lexicon)

    return remove_sentences(summary, is_outdated)


def _tells_of_the_past(text: str, lexicon: Lexicon) -> bool:
    return parse_passage(text, lexicon).has_cue("past", "past_tense", "ended", "change")
