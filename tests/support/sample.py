"""A memory with some of everything, for the web page's tests and its screenshot. The user is invented."""

from tests.support.common import add, days_ago, summary, user

# Each is a thread id, the user's message and the model's proposal.
CONVERSATIONS = [
    (
        "bakery-books",
        "I run a small bakery in Ghent with my sister. I do the bookkeeping myself, in a spreadsheet.",
        {
            "add": [
                add(
                    "Runs a small bakery in Ghent with their sister",
                    "I run a small bakery in Ghent with my sister",
                    category="identity",
                ),
                add(
                    "Does the bookkeeping in a spreadsheet",
                    "I do the bookkeeping myself, in a spreadsheet",
                    category="behavior",
                ),
                add("Has a degree in accounting", "I studied accounting"),
            ],
            "summaries": [
                summary(
                    "Runs a small bakery in Ghent with their sister.",
                    "I run a small bakery in Ghent with my sister",
                    "workContext",
                )
            ],
        },
    ),
    (
        "recipes",
        "I can't eat sesame. From now on, give me amounts in grams, not cups. I'm tired today.",
        {
            "add": [
                add("Cannot eat sesame", "I can't eat sesame", category="constraint", confidence=0.98),
                add(
                    "Wants amounts in grams", "give me amounts in grams, not cups", category="correction", avoid="cups"
                ),
                add("Is tired today", "I'm tired today", durability="temporary"),
            ]
        },
    ),
    (
        "training-plan",
        "I'm training for a half marathon in April. I run before work, three mornings a week.",
        {
            "add": [
                add(
                    "Is training for a half marathon in April",
                    "I'm training for a half marathon in April",
                    category="goal",
                ),
                add(
                    "Runs before work, three mornings a week",
                    "I run before work, three mornings a week",
                    category="behavior",
                    confidence=0.85,
                ),
                add("Has finished two marathons", "I'm training for a half marathon"),
            ],
            "summaries": [
                summary(
                    "Training for a half marathon in April.", "I'm training for a half marathon in April", "topOfMind"
                )
            ],
        },
    ),
]
HANDOFF = """\
Online orders now reach the kitchen screen.

## Next

1. Send the **pick-up** email.
2. Refuse orders after `16:00`.

| Check | Result |
|---|--:|
| Tests | 41 of 41 |
"""


def fill(memory, model):
    """Fill a memory with the sample. The conversations go through the real workflow, with `model` scripted."""

    def extract(thread_id, text, proposal, age_days):
        model.reply = proposal
        memory.remember_conversation([user(text)], thread_id=thread_id, at=days_ago(age_days))
        return memory.flush()["receipts"][-1]

    receipts = []
    for (thread_id, text, proposal), age_days in zip(CONVERSATIONS, (60, 31, 9), strict=True):
        receipts.append(extract(thread_id, text, proposal, age_days))

    spreadsheet_id = receipts[0]["applied"][1]["id"]
    quote = "I do the bookkeeping in GnuCash now"
    gnucash = add("Does the bookkeeping in GnuCash", quote, category="behavior", replaces=[spreadsheet_id])
    extract("year-end", f"I stopped using a spreadsheet. {quote}.", {"add": [gnucash]}, age_days=1)

    memory.note(
        "order-form", "Prices are whole cents", "Floats lost a cent on refunds.", type="decision", author="codex"
    )
    memory.note(
        "order-form", "Orders reach the kitchen", HANDOFF, type="handoff", tags=["orders"], author="claude-code"
    )
    memory.rules("Answer briefly, in British English.")
    memory.search("sesame")
    memory.context("What should I bake?", project="order-form")
