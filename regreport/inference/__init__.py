"""What follows from a solution: errors, tests, margins, accuracy and predictions."""
