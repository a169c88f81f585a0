"""Sellers, holds and payout runs."""
