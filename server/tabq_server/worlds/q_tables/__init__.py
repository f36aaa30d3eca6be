"""Q-tables and policies that were made elsewhere, read and matched to a world."""
