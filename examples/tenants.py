"""Two tenants in one store, kept apart, and one of them erased. Needs no key."""

import json
from tempfile import TemporaryDirectory

from qcdoc_mem import QcdocMemError, open_memory


def make_user_id(tenant: str, user: str) -> str:
    """Combine a tenant and a user into one id.

    Any text is a valid user id. JSON keeps ("a/b", "c") apart from ("a", "b/c").
    """
    return json.dumps([tenant, user])


north = make_user_id("north", "sam")
south = make_user_id("south", "sam")

# With strict_user_scope, a call that forgets its user fails instead of reaching a shared default.
with TemporaryDirectory() as folder, open_memory(storage_path=folder, strict_user_scope=True) as memory:
    memory.remember_conversation([{"role": "user", "content": "I play the oboe."}], user_id=north, thread_id="1")
    memory.remember_conversation([{"role": "user", "content": "I play squash."}], user_id=south, thread_id="1")
    memory.flush()
    for user_id in (north, south):
        print(user_id, [fact["content"] for fact in memory.get(user_id=user_id)["facts"]])

    try:
        memory.context()
    except QcdocMemError as error:
        print(f"{error.kind}: {error}")

    print("erased:", memory.forget(user_id=north))
    print("left:", {user_id: memory.get(user_id=user_id)["total"] for user_id in (north, south)})
