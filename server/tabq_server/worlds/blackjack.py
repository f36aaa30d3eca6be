"""Blackjack with an endless deck, as in Sutton & Barto's example 5.1 and Gymnasium's Blackjack-v1.

A state is (the player's sum, the dealer's open card, 1 if an ace counts as 11), as Gymnasium
observes it. But a natural, 21 from two cards, looks like any other soft 21 there and pays more. So
it has states of its own, marked 2, and both kinds of soft 21 can only stick. That keeps the score
of every policy exact.
"""

from collections import defaultdict
from functools import cache
from itertools import product

from tabq_proto.v1.worlds_pb2 import Transitions, WorldSpec

Hand = tuple[int, int]  # the sum, and whether it is HARD, SOFT or NATURAL
HARD, SOFT, NATURAL = range(3)
_STICK, _HIT = 0, 1
_CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}
_HANDS = [
    *((total, HARD) for total in range(4, 22)),
    *((total, SOFT) for total in range(12, 22)),
    (21, NATURAL),
]
_OVER = 0, 0, 0  # the state that every game ends in


def blackjack() -> WorldSpec:
    states = sorted((total, card, kind) for (total, kind), card in product(_HANDS, _CARDS))
    number = {state: index for index, state in enumerate([*states, _OVER])}
    game = Transitions(states=[f"({','.join(map(str, state))})" for state in number], actions="01")

    def add(state: int, action: int, entered: int, probability: float, reward: int) -> None:
        game.state.append(state)
        game.action.append(action)
        game.next_state.append(entered)
        game.probability.append(probability)
        game.reward.append(reward)
        game.done.append(entered == number[_OVER])

    for state, (total, open_card, kind) in enumerate(states):
        for dealers, chance in _dealers_hands(_with_card((0, HARD), open_card), 1).items():
            add(state, _STICK, number[_OVER], chance, _payout((total, kind), dealers))
        if total == 21 and kind != HARD:
            continue
        for card, chance in _CARDS.items():
            new_total, new_kind = _with_card((total, kind), card)
            entered = _OVER if new_total > 21 else (new_total, open_card, new_kind)
            add(state, _HIT, number[entered], chance, -1 if new_total > 21 else 0)

    starts = [0.0] * len(number)
    for first, second, open_card in product(_CARDS, repeat=3):
        total, kind = _with_card(_with_card((0, HARD), first), second, is_second=True)
        starts[number[total, open_card, kind]] += _CARDS[first] * _CARDS[second] * _CARDS[open_card]
    game.start_probability.extend(starts)
    return WorldSpec(transitions=game)


def _with_card(hand: Hand, card: int, is_second: bool = False) -> Hand:
    total, kind = hand
    lowest, has_ace = total - 10 * (kind != HARD) + card, kind != HARD or card == 1
    if not has_ace or lowest > 11:
        return lowest, HARD
    return lowest + 10, NATURAL if is_second and lowest == 11 else SOFT


@cache
def _dealers_hands(hand: Hand, cards: int) -> dict[Hand, float]:
    """The chance of each hand that the dealer, who draws up to 17, may end with."""
    if hand[0] >= 17:
        return {hand: 1.0}
    finals: dict[Hand, float] = defaultdict(float)
    for card, chance in _CARDS.items():
        for final, later in _dealers_hands(_with_card(hand, card, cards == 1), cards + 1).items():
            finals[final] += chance * later
    return finals


def _payout(player: Hand, dealer: Hand) -> int:
    if dealer[0] > 21 or (player[1] == NATURAL and dealer[1] != NATURAL):
        return 1
    return (player[0] > dealer[0]) - (player[0] < dealer[0])
