# One line joins the request for each signal that patterns/signals finds in the user's messages.
correction: The user may be correcting the assistant. If it should last, add a correction and name the mistake.
reinforcement: The user may be confirming something. Check the stored facts for one to reinforce.
preference: The user may state a preference. Keep it only if it reaches beyond this task.
identity: The user may say who they are. Check whether it replaces a stored fact.
goal: The user may state a goal. Keep its deadline as an absolute date.
decision: The user may report a decision. Keep it if it lasts, and replace what it overturns.

# This joins the request for a session with a coding agent.
repository: This conversation is about one code repository. Anything that is true only there has the scope `project`.

# These join the request when `remember_events` or `remember_answers` is off.
no_events: Do not keep events or plans for a single occasion.
no_answers: Keep nothing that only the assistant said.

# These introduce categories.yaml and guidance.md, at the end of the system message.
categories: "This team has its own categories. Prefer one of them where it fits:"
guidance: "This team's guidance follows. Where it differs from the instructions above, it wins:"
