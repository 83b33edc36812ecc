"""`python -m lookfirst`."""

import sys

from lookfirst.cli import main

if __name__ == "__main__":
    sys.exit(main())
