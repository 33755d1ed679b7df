"""Kinds of event and of state in a study, and every occurrence of each."""
