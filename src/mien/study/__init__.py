"""Whole jobs: one recording, a study of many, and learning from their codes."""
