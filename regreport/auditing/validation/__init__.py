"""What a model validator asks for: discrimination, segments, stability, a challenger and a policy."""
