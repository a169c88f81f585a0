"""Payment attempts and refunds at the gateway: claim, call, and look up."""
