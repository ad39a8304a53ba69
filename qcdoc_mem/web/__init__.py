"""The local web page, in which a person can check and correct memory. It is rendered on the server.

`app` has the routes, behind the checks in `security` and `login`. A GET runs a function in `pages` and renders the
template of the same name. A POST runs a function in `actions` and redirects. Both only call `MemoryService` and
`WebQueries`. Every phrase that is shown needs its translations in `phrases.yaml`.
"""
