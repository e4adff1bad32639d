"""Simulated plants and the simulated sensor."""
