"""The classic control tasks, from their published equations and with Gymnasium's constants.

An instance holds the coordinates that a table is cut along, with angles from -π to π.
"""

import math
from typing import NamedTuple

import numpy as np

from tabq_engine.mdp import CONTINUES, ENDS, GOAL, Floats
from tabq_engine.native.compiler import kernel
from tabq_engine.native.random import INCREMENT, scramble
from tabq_engine.native.series import sin_cos
from tabq_engine.simulators.bins import Axis
from tabq_engine.simulators.physics import Link, Physics, Traits

Four = tuple[float, float, float, float]


class Task(NamedTuple):
    physics: Physics
    traits: Traits
    torques: tuple[float, ...] = ()  # the actions, where they are levels of a real number


@kernel
def _uniform(seed: int, place: int, low: float, high: float) -> float:
    """One of several independent numbers from the same seed."""
    bits = scramble(scramble(np.uint64(seed) + INCREMENT) + np.uint64(place))
    return float(low + (high - low) * (bits / 2.0**64))


@kernel
def _clipped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@kernel
def _wrapped(angle: float) -> float:
    return angle - 2 * math.pi * math.floor(angle * (0.5 / math.pi) + 0.5)


@kernel
def _observe_as_it_is(instance: Floats, observation: Floats) -> None:
    for place in range(len(observation)):
        observation[place] = np.float32(instance[place])


# The cart and pole (Barto, Sutton and Anderson, 1983), by Euler's method.

_TRACK_END, _FALLEN_ANGLE = 2.4, math.radians(12)


@kernel
def _reset_cart(link: Link, instance: Floats, seed: int) -> int:
    for place in range(4):
        instance[place] = _uniform(seed, place, -0.05, 0.05)
    return CONTINUES


@kernel
def _push_cart(link: Link, instance: Floats, action: int) -> tuple[float, int]:
    gravity, pole_mass, total_mass, half_pole, seconds = 9.8, 0.1, 1.1, 0.5, 0.02
    position, speed, angle, spin = instance[0], instance[1], instance[2], instance[3]
    (sine, cosine), force = sin_cos(angle), 20.0 * action - 10.0
    share = pole_mass / total_mass

    push = force * (1 / total_mass) + share * half_pole * spin * spin * sine
    turning = (gravity * sine - cosine * push) / (half_pole * (4 / 3 - share * cosine * cosine))
    acceleration = push - share * half_pole * turning * cosine

    instance[0], instance[1] = position + seconds * speed, speed + seconds * acceleration
    instance[2], instance[3] = angle + seconds * spin, spin + seconds * turning
    has_failed = abs(instance[0]) > _TRACK_END or abs(instance[2]) > _FALLEN_ANGLE
    return 1.0, ENDS if has_failed else CONTINUES


CARTPOLE = Task(
    Physics(_reset_cart, _push_cart, _observe_as_it_is),
    Traits(
        axes=(
            Axis(0, -_TRACK_END, _TRACK_END),
            Axis(1, -2.0, 2.0),
            Axis(2, -_FALLEN_ANGLE, _FALLEN_ANGLE),
            Axis(3, -2.0, 2.0),
        ),
        observation_size=4,
        n_actions=2,
        max_steps=500,
        random_reward=22,
        compiled=True,
    ),
)


# The mountain car (Moore, 1990).

_LEFT_WALL, _RIGHT_WALL, _FLAG, _TOP_SPEED = -1.2, 0.6, 0.5, 0.07


@kernel
def _reset_car(link: Link, instance: Floats, seed: int) -> int:
    instance[0], instance[1] = _uniform(seed, 0, -0.6, -0.4), 0.0
    return CONTINUES


@kernel
def _drive_car(link: Link, instance: Floats, action: int) -> tuple[float, int]:
    engine, slope = 0.001 * (action - 1.0), 0.0025 * math.cos(3 * instance[0])
    speed = _clipped(instance[1] + (engine - slope), _TOP_SPEED)
    position = min(max(instance[0] + speed, _LEFT_WALL), _RIGHT_WALL)
    if position == _LEFT_WALL:
        speed = max(speed, 0.0)
    instance[0], instance[1] = position, speed
    return -1.0, GOAL if position >= _FLAG and speed >= 0 else CONTINUES


MOUNTAIN_CAR = Task(
    Physics(_reset_car, _drive_car, _observe_as_it_is),
    Traits(
        axes=(Axis(0, _LEFT_WALL, _RIGHT_WALL), Axis(1, -_TOP_SPEED, _TOP_SPEED)),
        observation_size=2,
        n_actions=3,
        max_steps=200,
        random_reward=-200,
        compiled=True,
        has_goals=True,
    ),
)


# A rod of unit mass and length, to be swung up and held there. Upright is the angle 0.

_TORQUES, _TOP_SPIN = (-2.0, -1.0, 0.0, 1.0, 2.0), 8.0


@kernel
def _reset_pendulum(link: Link, instance: Floats, seed: int) -> int:
    instance[0], instance[1] = _uniform(seed, 0, -math.pi, math.pi), _uniform(seed, 1, -1.0, 1.0)
    return CONTINUES


@kernel
def _twist_pendulum(link: Link, instance: Floats, action: int) -> tuple[float, int]:
    gravity, seconds = 10.0, 0.05
    angle, spin, torque = instance[0], instance[1], _TORQUES[action]
    cost = angle * angle + 0.1 * spin * spin + 0.001 * torque * torque
    spin = _clipped(spin + seconds * (1.5 * gravity * math.sin(angle) + 3 * torque), _TOP_SPIN)
    instance[0], instance[1] = _wrapped(angle + seconds * spin), spin
    return -cost, CONTINUES


@kernel
def _observe_pendulum(instance: Floats, observation: Floats) -> None:
    _observe_angle(instance[0], observation, 0)
    observation[2] = np.float32(instance[1])


@kernel
def _observe_angle(angle: float, observation: Floats, place: int) -> None:
    observation[place] = np.float32(math.cos(angle))
    observation[place + 1] = np.float32(math.sin(angle))


def _angle_axis(place: int) -> Axis:
    return Axis(place, -math.pi, math.pi, sine_place=place + 1)


PENDULUM = Task(
    Physics(_reset_pendulum, _twist_pendulum, _observe_pendulum),
    Traits(
        axes=(_angle_axis(0), Axis(2, -_TOP_SPIN, _TOP_SPIN)),
        observation_size=3,
        n_actions=len(_TORQUES),
        max_steps=200,
        random_reward=-1230,
        compiled=True,
    ),
    _TORQUES,
)


# The acrobot (Sutton, 1996): two links of unit mass, length and inertia, driven at the elbow.

_TOP_SHOULDER_SPIN, _TOP_ELBOW_SPIN = 4 * math.pi, 9 * math.pi


@kernel
def _reset_acrobot(link: Link, instance: Floats, seed: int) -> int:
    for place in range(4):
        instance[place] = _uniform(seed, place, -0.1, 0.1)
    return CONTINUES


@kernel
def _acrobot_rates(state: Four, torque: float) -> Four:
    """How quickly the two angles and the two spins change."""
    shoulder, elbow, shoulder_spin, elbow_spin = state
    gravity, (sine, cosine) = 9.8, sin_cos(elbow)
    inertia, coupling = 3.5 + cosine, 1.25 + 0.5 * cosine
    lower_weight = 0.5 * gravity * sin_cos(shoulder + elbow)[0]
    swing = sine * elbow_spin * (0.5 * elbow_spin + shoulder_spin)
    upper_load = 1.5 * gravity * sin_cos(shoulder)[0] + lower_weight - swing

    ratio, outward = coupling / inertia, 0.5 * sine * shoulder_spin * shoulder_spin
    elbow_turning = (torque + ratio * upper_load - outward - lower_weight) / (
        1.25 - ratio * coupling
    )
    shoulder_turning = -(coupling * elbow_turning + upper_load) / inertia
    return shoulder_spin, elbow_spin, shoulder_turning, elbow_turning


@kernel
def _moved(state: Four, rates: Four, seconds: float) -> Four:
    return (
        state[0] + seconds * rates[0],
        state[1] + seconds * rates[1],
        state[2] + seconds * rates[2],
        state[3] + seconds * rates[3],
    )


@kernel
def _swing_acrobot(link: Link, instance: Floats, action: int) -> tuple[float, int]:
    """One step of the fourth-order Runge-Kutta method."""
    seconds, torque = 0.2, action - 1.0
    before = instance[0], instance[1], instance[2], instance[3]
    first = _acrobot_rates(before, torque)
    second = _acrobot_rates(_moved(before, first, seconds / 2), torque)
    third = _acrobot_rates(_moved(before, second, seconds / 2), torque)
    fourth = _acrobot_rates(_moved(before, third, seconds), torque)
    after = _moved(_moved(before, first, seconds / 6), second, seconds / 3)
    after = _moved(_moved(after, third, seconds / 3), fourth, seconds / 6)

    instance[0], instance[1] = _wrapped(after[0]), _wrapped(after[1])
    instance[2] = _clipped(after[2], _TOP_SHOULDER_SPIN)
    instance[3] = _clipped(after[3], _TOP_ELBOW_SPIN)
    height = -sin_cos(after[0])[1] - sin_cos(after[0] + after[1])[1]
    return (0.0, GOAL) if height > 1 else (-1.0, CONTINUES)


@kernel
def _observe_acrobot(instance: Floats, observation: Floats) -> None:
    _observe_angle(instance[0], observation, 0)
    _observe_angle(instance[1], observation, 2)
    observation[4], observation[5] = np.float32(instance[2]), np.float32(instance[3])


ACROBOT = Task(
    Physics(_reset_acrobot, _swing_acrobot, _observe_acrobot),
    Traits(
        axes=(_angle_axis(0), _angle_axis(2), Axis(4, -6.0, 6.0), Axis(5, -12.0, 12.0)),
        observation_size=6,
        n_actions=3,
        max_steps=500,
        random_reward=-499,
        compiled=True,
        has_goals=True,
    ),
)

TASKS = {
    "cartpole": CARTPOLE,
    "mountain-car": MOUNTAIN_CAR,
    "pendulum": PENDULUM,
    "acrobot": ACROBOT,
}

# The presets that stand in for Gymnasium's environments. Blackjack is a finite model.
GYMNASIUM_IDS = {
    "CartPole-v1": "cartpole",
    "MountainCar-v0": "mountain-car",
    "Pendulum-v1": "pendulum",
    "Acrobot-v1": "acrobot",
    "Blackjack-v1": "blackjack",
}
