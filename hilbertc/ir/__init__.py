"""The intermediate representation: what one instance of a doorway computes."""
