"""Threads, forks, deadlines and a thread-safe cache."""
