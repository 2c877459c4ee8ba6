"""Concepts, prompt sets, utility tasks, and the one reader of users' tables."""
