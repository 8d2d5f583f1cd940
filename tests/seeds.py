"""The draws that a seed gives, by the published formula of SplitMix64, in plain Python."""


def subseed(*arguments):
    z = 0
    for x in arguments:
        z = (z + (x + 1) * 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        z ^= z >> 31
    return z >> 11


def uniform(*arguments):
    return subseed(*arguments) / 2**53
