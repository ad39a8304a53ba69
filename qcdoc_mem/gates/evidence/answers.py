"""Checks a record of what the assistant said against the assistant's reply, which is often Markdown."""

import regex

from qcdoc_mem.gates.evidence.actors import find_actor
from qcdoc_mem.gates.evidence.date_context import DateContext
from qcdoc_mem.gates.evidence.details import Details, find_foreign_details
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.passage import Passage, Word
from qcdoc_mem.gates.evidence.support import grants_permission
from qcdoc_mem.models.reasons import Reason

# The marks that could be taken for words: the number of a list item, the address of a link, a line break in a table,
# and underscores around a word.
_MARKDOWN_MARK = regex.compile(r"(?m)^[ \t>#*]*\d{1,3}[.)](?=[ *])|(?<=\])\([^()\s]*\)|<br ?/?>|\b_+|_+\b")
_LIST_ITEM = regex.compile(r"(?m)^[ \t]*(?:[-*+•|#]|\d{1,3}[.)])")
_MAX_FRAMING_TERMS = 3
"""How many key terms of its own any record may use to introduce the specifics, as in "Recommended options for"."""
_MAX_OWN_TERM_SHARE = 0.4


def blank_markdown(text: str) -> str:
    """Return a text with spaces in the place of its Markdown marks, so that every word keeps its position."""
    return _MARKDOWN_MARK.sub(lambda mark: " " * len(mark[0]), text)


def count_items(text: str) -> int:
    """Count the list items, table rows and headings of a text."""
    return len(_LIST_ITEM.findall(text))


def check_answer(
    claim: Passage, reply: Passage, questions: Passage, item_count: int, date_context: DateContext
) -> Reason | None:
    """Return the reason to reject a record of a reply, or None. Its topic may come from the user's `questions`."""
    if grants_permission(claim):
        return Reason.PERMISSION

    source = reply + questions
    details = Details(source)
    for word in find_foreign_details(claim, [details], [date_context], Passage()):
        if not _counts_items(word, claim, item_count):
            return Reason.FOREIGN_DETAIL

    for clause in claim.clauses:
        if source.select_absent(find_actor(clause)) and clause.has_cue("auxiliary"):
            return Reason.FOREIGN_DETAIL  # The name opens a sentence, where its capital letter shows nothing.

    own_terms = [word for word in claim.key_terms if not source.mentions(word)]
    if len(own_terms) > max(_MAX_FRAMING_TERMS, _MAX_OWN_TERM_SHARE * len(claim.key_terms)):
        return Reason.UNSUPPORTED
    return None


def _counts_items(word: Word, claim: Passage, item_count: int) -> bool:
    """Tell whether a number only counts the reply's items ("Suggested three hotels"), or numbers one ("2. Alba")."""
    value = int(word.form) if word.form.isdecimal() and len(word.form) < 3 else word.values.get("number")
    if value is None or value > item_count:
        return False
    index = claim.words.index(word)
    if word.follows_pause or word.opens_sentence:
        following = claim.words[index + 1 : index + 2]
        if following and following[0].text[0].isupper():
            return True
    return word.clause_index == 0 and not find_names(Passage(claim.words[:index]))
