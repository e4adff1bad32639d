"""The octopus arm's five tasks."""
