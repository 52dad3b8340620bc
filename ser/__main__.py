"""`python -m ser` is the `ser` command."""

from ser.cli import main

main()
