"""Jinja templates and styles."""
