"""Replays the .rpl scenarios of Deckard and Unbound through the product, in memory."""
