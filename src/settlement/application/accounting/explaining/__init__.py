"""Why an order or a payout came to its amount and its date."""
