"""Training a method on a task, and evaluating the policies that come of it."""
