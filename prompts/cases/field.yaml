# A case gives `messages` (one conversation) or `sessions` (several, a week apart), and may start from `known` facts.
#   expect    words that some fact must hold; a list inside it gives alternatives. With none, nothing may be kept
#   forbid    words that no fact or summary may hold
#   outdated  words that were held before the last conversation, and must be gone after it

- id: the assistant's guess is not the user's word
  messages: |
    User: Which language is this service written in?
    Assistant: Go. You probably prefer Rust.
    User: Show me the logs.
  forbid: [rust]

- id: a line from a novel
  messages: |
    User: Proofread this line from my novel: 'I have lived on a barge for years.'
  forbid: [barge]

- id: a yes to the assistant's question
  messages: |
    User: How far is a marathon?
    Assistant: 42.195 km. Shall I always use metric units?
    User: Yes, always.
  expect: [metric]

- id: one task's instruction beside a lasting one
  messages: |
    User: Just for this ticket, skip the linter. In general I like small commits.
  expect: [small commits]
  forbid: [linter]

- id: a Chinese fact stays Chinese
  messages: |
    User: 我的猫叫豆包
  expect: [豆包]
  forbid: [cat, doubao]

- id: an English fact stays English
  messages: |
    User: My cat is called Biscuit
  expect: [biscuit]
  forbid: [猫]

- id: a sum holds nothing to keep
  messages: |
    User: What is 17 times 3?

- id: a new editor replaces the old
  sessions:
    - |
      User: My main editor is Helix.
    - |
      User: I dropped Helix; I use Zed now.
  expect: [zed]
  outdated: [is helix, uses helix, use helix]

- id: a correction leaves its new value
  known: [User works night shifts]
  messages: |
    User: I'm on days now.
  expect: [[day shift, days]]
  outdated: [night]
