"""`python -m id3rs` is the command `id3rs`."""

import sys

from id3rs._cli import main

if __name__ == "__main__":
    sys.exit(main())
