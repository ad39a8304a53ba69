"""The file store's queue of conversations that wait for extraction.

A submission is one append to the user's `arrival_log`, because an agent waits for it on every turn. Claiming work turns
the log into one file for each entry of the `inbox`, with the entry's schedule in its name. The `markers` list the users
who have work. They are only a hint: `flush`, `status` and `doctor` look in the inboxes themselves, and repair them.

A worker holds the user's lease, which is an operating-system lock that ends with its process. Its commit succeeds only
if the entries that it claimed still exist. That one check covers killed workers, duplicate workers, and an erasure
during a model call.

`fingerprints` remembers what each thread has already sent, and `mixin` has `FileStore`'s methods for all of this.
"""
