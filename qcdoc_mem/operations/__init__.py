"""The operations on memory other than extraction and retrieval, with one module for each subject.

An operation takes arguments that the service has already validated, reads or writes through the `Repository` or the
`Store`, and returns a result. Where it changes records, a pure planner decides how. A planner runs under the user's
lock and may run twice, so it has no side effects. A subject with several planners keeps them in a `_plans` module.
"""
