"""What changes a seller's balance without a sale: adjustments, and the balances brought in when moving in."""
