"""Samples of a run at evenly spaced generations, whose number is bounded however long it goes on."""


def stride_at(generation: int, most_samples: int) -> int:
    """How many generations apart the samples are. It doubles whenever there would be too many.

    >>> [stride_at(generation, 4) for generation in (0, 3, 4, 7, 8)]
    [1, 1, 2, 2, 4]
    """
    return 1 << (generation // most_samples).bit_length()
