"""Jinja templates and styles, installed as `regreport.templates`."""
