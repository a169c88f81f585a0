"""Recording sales and refunds, and settling them."""
