"""Extraction with a real model, showing what the gates accept and reject. Name the model in the environment:

    QCDOC_MEM_LLM_MODEL=openai:gpt-5-mini QCDOC_MEM_LLM_API_KEY=... python examples/real_model.py

For a local server, such as llama.cpp's, set QCDOC_MEM_LLM_BASE_URL=http://127.0.0.1:8080/v1 and no key.
"""

from tempfile import TemporaryDirectory

from qcdoc_mem import open_memory

CONVERSATION = [
    {"role": "user", "content": "Night shifts on the ward again. Ten years of nursing and my feet still hurt."},
    {"role": "assistant", "content": "Try cushioned clogs. Shall I always give you sizes in EU measures?"},
    {"role": "user", "content": "Yes, always. Just for today, order them without asking."},
]

with TemporaryDirectory() as folder, open_memory(storage_path=folder, extractor="model") as memory:
    memory.remember_conversation(CONVERSATION)
    result = memory.flush()
    for receipt in result["receipts"]:
        print(receipt["status"], receipt["error"] or "", f"({receipt['usage']['total_tokens']} tokens)")
        for item in receipt["applied"]:
            print(f"  {item['decision']}: {item['content']}")
        for item in receipt["rejected"]:
            print(f"  rejected {item['decision']} ({item['reason']}): {item['content']}")
    print(memory.context()["context"])

raise SystemExit(0 if result["ok"] else 1)
