"""From IR to a plan: what is stored, in which order, in whose buffer, and how loops unroll."""
