"""Candidate repairs compete on one penalized likelihood scale; the winners name the causes."""
