"""Scenarios, training runs, evaluation and reports."""
