"""Functions summed as series. They are inlined, and so several times quicker than the C library."""

import math

import numpy as np

from tabq_engine.native.compiler import kernel

# Taylor's series in x², from the highest power down. Within ±π/2 they are right to 10⁻¹².
_SINE_TERMS = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(9)))
_COSINE_TERMS = tuple((-1) ** n / math.factorial(2 * n) for n in reversed(range(9)))
# The even and the odd terms of exp, likewise. Within ±(ln 2)/2 their sum is right to 10⁻¹⁴.
_EVEN_TERMS = tuple(1 / math.factorial(2 * n) for n in reversed(range(6)))
_ODD_TERMS = tuple(1 / math.factorial(2 * n + 1) for n in reversed(range(6)))
_LN_2 = math.log(2)
_LOWEST_NORMAL, _UNDERFLOW = -708.0, -745.1332191019411  # where exp loses digits, and comes to 0
_EXPONENT_BIAS, _EXPONENT_SHIFT = 1023, 52  # of a float64


@kernel
def sin_cos(angle: float) -> tuple[float, float]:
    half_turns = math.floor(angle * (1 / math.pi) + 0.5)
    rest, sign = angle - half_turns * math.pi, 1.0 - 2.0 * (half_turns & 1)
    square, sine, cosine = rest * rest, _SINE_TERMS[0], _COSINE_TERMS[0]
    for term in range(1, len(_SINE_TERMS)):
        sine = sine * square + _SINE_TERMS[term]
        cosine = cosine * square + _COSINE_TERMS[term]
    return sign * rest * sine, sign * cosine


@kernel
def exp_of_negative(power: float) -> float:
    """exp(power) for a power of 0 or less, in a form that lets a loop be vectorised.

    It is right to 10⁻¹³ of its size. Below 10⁻³⁰⁷ it only tells zero from what isn't.
    """
    bounded = power if power > _LOWEST_NORMAL else _LOWEST_NORMAL
    doublings = np.rint(bounded * (1 / _LN_2))
    rest = bounded - doublings * _LN_2
    square, even, odd = rest * rest, _EVEN_TERMS[0], _ODD_TERMS[0]
    for term in range(1, len(_EVEN_TERMS)):
        even = even * square + _EVEN_TERMS[term]
        odd = odd * square + _ODD_TERMS[term]
    exponent = np.int64(np.int32(doublings)) + _EXPONENT_BIAS
    scale = np.int64(exponent << _EXPONENT_SHIFT).view(np.float64)
    return float((even + rest * odd) * scale) if power >= _UNDERFLOW else 0.0
