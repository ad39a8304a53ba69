"""Plain SDK use: learn from a conversation, save a fact, and recall both. Needs no key."""

from tempfile import TemporaryDirectory

from qcdoc_mem import open_memory

with TemporaryDirectory() as folder, open_memory(storage_path=folder) as memory:
    conversation = [
        {"role": "user", "content": "I'm vegetarian. What can I cook in twenty minutes?"},
        {"role": "assistant", "content": "Chickpea curry."},
    ]
    memory.remember_conversation(conversation, user_id="alice", thread_id="kitchen")

    # Extraction would start by itself once the thread falls quiet. A flush runs it now.
    for receipt in memory.flush()["receipts"]:
        print(receipt["status"], [item["content"] for item in receipt["applied"]])

    memory.remember("Takes tea without milk", user_id="alice", category="preference")
    print(memory.search("tea", user_id="alice")["results"][0]["content"])
    print(memory.context("dinner ideas", user_id="alice", max_tokens=200)["context"])
