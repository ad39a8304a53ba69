"""Tools for working with threads and forks: background threads, deadlines, time limits and a thread-safe cache."""
