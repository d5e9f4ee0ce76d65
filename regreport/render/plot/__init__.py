"""Panels are laid out once in NumPy, then drawn as SVG for the page or on matplotlib Axes.

A matplotlib Axes costs more than a whole report can spare, so the page never imports it.
"""
