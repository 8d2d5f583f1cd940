"""From a checked program to IR: inlining, recursion to loops, and unrolling."""
