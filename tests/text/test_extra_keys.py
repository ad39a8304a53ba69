"""Removing entries of the front matter that other people added."""

import pytest
import yaml

from qcdoc_mem.text.extra_keys import remove_entries
from qcdoc_mem.text.words import split_words


@pytest.mark.parametrize(
    "entry",
    [
        "why: secret\n",
        "# secret\n",
        "why:\n- plain\n- secret\n",
        "why:\n  deep:\n    er: secret\n",
        "why: |\n  plain\n\n  secret\n",
        "why: 'plain\n\n  secret\n\n'\n",
        'why: "plain\\nsecret"\n',
        'why: "plain\\Ls\\x65cret"\n',
        "? [a, b]\n: secret\n",
        "why: &id001 [secret]\nagain: *id001\n",
    ],
)
def test_front_matter_is_still_valid_without_an_entry(entry):
    remaining = remove_entries(f"a: 1\n{entry}z:\n- 2\n", lambda text: "secret" in split_words(text))
    assert yaml.safe_load(remaining) == {"a": 1, "z": [2]}
