"""A sine and a cosine that are inlined, and so several times quicker than the C library's."""

import math

from tabq_engine.native.compiler import kernel

# Taylor's series in x², from the highest power down. Within ±π/2 they are right to 10⁻¹².
_SINE_TERMS = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(9)))
_COSINE_TERMS = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(9)))


@kernel
def sin_cos(angle: float) -> tuple[float, float]:
    half_turns = math.floor(angle * (1 / math.pi) + 0.5)
    rest, sign = angle - half_turns * math.pi, 1.0 - 2.0 * (half_turns & 1)
    square, sine, cosine = rest * rest, _SINE_TERMS[0], _COSINE_TERMS[0]
    for term in range(1, len(_SINE_TERMS)):
        sine = sine * square + _SINE_TERMS[term]
        cosine = cosine * square + _COSINE_TERMS[term]
    return sign * rest * sine, sign * cosine
