"""Removing the sentences of a summary that state a job or a home which has ended, although they word it differently."""

from collections.abc import Sequence
from functools import partial

from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.words import remove_sentences


def remove_outdated_sentences(summary: str, ended: Sequence[Fact], lasting: Sequence[Fact], lexicon: Lexicon) -> str:
    """Drop "Is an engineer at Globex" once "Works at Globex" has ended, but keep "Left Globex" and "Likes Globex tea".

    The fact must be on a topic that has one value at a time. The sentence must be on that topic and have the fact's
    value, which is the first name in it. No lasting fact may say the same.
    """
    for fact in ended:
        words = parse_passage(fact.content, lexicon)
        topics = words.named_topics & lexicon.single_valued_topics
        names = _list_names(words)
        if not topics or not names or fact.subject:
            continue
        states_it = partial(_states, name=names[0], topics=topics, lexicon=lexicon)
        if not any(states_it(other.content) for other in lasting):
            summary = remove_sentences(summary, states_it)
    return summary


def _states(text: str, name: str, topics: set[str], lexicon: Lexicon) -> bool:
    if name not in text:
        return False
    sentence = parse_passage(text, lexicon)
    if sentence.has_cue("past", "past_tense", "ended", "change", "person"):
        return False
    return bool(sentence.topics) and sentence.topics <= topics and name in _list_names(sentence)


def _list_names(passage: Passage) -> list[str]:
    return [" ".join(word.text for word in name) for name in find_names(passage)]
