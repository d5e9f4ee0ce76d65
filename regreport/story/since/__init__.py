"""What has changed since a result was saved, in words and tables."""
