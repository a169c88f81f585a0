"""Bank statements, in whichever form the bank gives them."""
