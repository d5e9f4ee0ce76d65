"""From failed checks to one recommended model, in stages: structure, scale, shape, errors, consequence."""
