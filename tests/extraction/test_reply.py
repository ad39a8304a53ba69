"""Finding the proposal in a model's reply."""

import json

import pytest

from qcdoc_mem.extraction.reply import UnusableReplyError, parse_reply
from tests.support.common import add

BEES = {"add": [add("User keeps bees", "I keep bees")]}
FINAL = json.dumps(BEES)
EARLY_ATTEMPT = json.dumps({"add": [add("An early attempt", "I keep bees")]})


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Perhaps {EARLY_ATTEMPT}</think>Result {{final}}:\n```json\n{FINAL}\n```\nDone {{ok}}",
        f'An unfinished thought {{"add": [ </think>{FINAL}',
        f"{EARLY_ATTEMPT}</think>{FINAL}",
        f"{EARLY_ATTEMPT} or rather {FINAL} <think>{EARLY_ATTEMPT}</think>",
        f'{FINAL} and {{"note": "}}"}}',
        FINAL.replace("}]}", "},],}"),
        FINAL.replace('"scope"', '"avoid": "C:\\dir \\\' ,] </think> {", "scope"'),
        json.dumps({"proposal": {"Add": BEES["add"][0], "remove": None}}),
    ],
)
def test_the_answer_is_the_last_complete_proposal_outside_reasoning(reply):
    assert [item.content for item in parse_reply(reply).add] == ["User keeps bees"]


@pytest.mark.parametrize(
    "reply",
    ["", "Nothing here.", f"<think>{EARLY_ATTEMPT}</think>", f'{EARLY_ATTEMPT} {{"add": [oops]}}', '{"facts": [1]}'],
)
def test_a_reply_without_a_final_proposal_is_unusable(reply):
    with pytest.raises(UnusableReplyError):
        parse_reply(reply)


def test_no_beginning_of_a_reply_is_repaired_into_a_proposal():
    reply = f"<think>{EARLY_ATTEMPT}</think>{json.dumps({'remove': [{'id': 'fact_123'}], **BEES})}"
    for length in range(len(reply)):
        with pytest.raises(UnusableReplyError):
            parse_reply(reply[:length])


def test_an_empty_object_is_an_empty_proposal():
    assert parse_reply("```json\n{}\n```") == parse_reply('{"add": []}')
