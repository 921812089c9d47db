"""Runs inside the user's interpreter. It loads, calls, times and reports; it decides nothing."""
