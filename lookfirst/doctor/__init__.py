"""The checks behind `lookfirst doctor`."""
