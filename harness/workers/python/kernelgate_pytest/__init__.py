"""Runs inside a project's pytest, and hands the gate each benchmark's function to time."""
