"""The numbers behind figures, descriptive tables and sentences."""
