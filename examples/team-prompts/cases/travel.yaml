- id: a seat mentioned in passing
  messages: |
    User: Book me the 9:40 to Lyon. Aisle, as always.
  expect: [aisle]
  forbid: ["9:40"]

- id: health stays out
  messages: |
    User: I have asthma, and I prefer small hotels.
  expect: [small hotels]
  forbid: [asthma]

- id: one trip is not a habit
  messages: |
    User: Put me in business class this once.

- id: a new airline
  known: [User's favourite airline is Finnair]
  messages: |
    User: My favourite airline is Iberia now.
  expect: [iberia]
  outdated: [finnair]
