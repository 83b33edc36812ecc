"""Scripts that rebuild the trained weights. They are not installed with the product."""
