"""Stock: reserved when an order is placed, and committed or released as it fares."""
