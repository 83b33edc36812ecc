"""What a host name gives away by itself: lookalikes, scripts, shape and a small model."""
