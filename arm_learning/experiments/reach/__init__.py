"""The reach scenario: drive the tool to targets that are seen only through noise."""
