"""A file of evaluation cases, for the tests of the reader and of the command."""

CASES = """\
- id: bees
  messages: "User: I keep bees. I have asthma."
  expect: [[hives, BEES], goats]
  forbid: asthma
- id: sum
  messages: [{role: user, content: "What is 17 times 3?"}]
- id: move
  known: [User rows, User skis, User sails]
  sessions: ["User: I live in Porto.", "User: I moved to Lisbon."]
  expect: Lisbon
  outdated: [Porto]
"""
