"""What a Python program holds."""
