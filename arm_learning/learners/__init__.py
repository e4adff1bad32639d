"""Learners that know nothing of arms."""
