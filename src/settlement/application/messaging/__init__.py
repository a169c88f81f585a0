"""Moving events from the outbox to consumers, with each effect applied once."""
