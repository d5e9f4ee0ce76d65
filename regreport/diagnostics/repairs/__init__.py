"""One file for each repair: how it is proposed, fitted in the search, and spelled as a real fit."""
