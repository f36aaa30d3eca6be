"""How a compiled loop gives way. Its caller gets the arguments from `turns.compiled_pieces`."""

from tabq_engine.mdp import Longs
from tabq_engine.native.compiler import kernel
from tabq_engine.turns import NextPiece


@kernel
def may_go_on(piece: Longs, next_piece: NextPiece) -> bool:
    """Give way if the piece of work is used up. If this is False, the loop must return at once."""
    if piece[0] <= 0:
        piece[0] = next_piece()
    return bool(piece[0] > 0)
