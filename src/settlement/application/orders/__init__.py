"""Orders, from placing to completion, and the refunds and chargebacks that follow."""
