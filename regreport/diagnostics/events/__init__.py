"""The measures, checks and repairs of models whose response may be censored."""
