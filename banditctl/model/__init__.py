"""The vocabulary of the game, and the code that kernels in other packages share. No I/O."""
