"""Runs the programs and test suites of other projects, untraced and traced."""
