"""A chat loop written by hand: recall before each reply, and submit the transcript after it.

    python examples/chat_loop.py [MODEL]

MODEL is a LangChain model name such as `openai:gpt-5-mini`. Without one, each reply shows what a model would have
been told. Memory is kept in ./chat-memory, so a second run knows what the first one learnt. End with an empty line.
"""

import sys
import uuid

from langchain.chat_models import init_chat_model

from qcdoc_mem import open_memory

chat_model = init_chat_model(sys.argv[1]) if len(sys.argv) > 1 else None


def reply_to(system: str, transcript: list[dict[str, str]]) -> str:
    """Ask the model for its next reply, or show its instructions if there is no model."""
    if chat_model is None:
        return f"(no model; its instructions would be)\n{system}"
    return chat_model.invoke([{"role": "system", "content": system}, *transcript]).text


with open_memory(storage_path="chat-memory") as memory:
    thread_id = str(uuid.uuid4())
    transcript = []
    while True:
        print("You: ", end="", flush=True)
        message = sys.stdin.readline().strip()
        if not message:
            break
        transcript.append({"role": "user", "content": message})
        recalled = memory.context(message, max_tokens=500)["context"]
        reply = reply_to(f"You are a helpful assistant.\n{recalled}", transcript)
        print(f"Assistant: {reply}")
        transcript.append({"role": "assistant", "content": reply})
        memory.remember_conversation(transcript, thread_id=thread_id)  # Only the new turns are queued.
    memory.flush()
