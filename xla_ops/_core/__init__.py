"""What describes an operator, for both frameworks. Nothing here imports either."""
