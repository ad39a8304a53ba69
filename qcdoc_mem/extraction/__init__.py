"""From queued turns to a commit: prompts, the workflow and the worker that runs it."""
