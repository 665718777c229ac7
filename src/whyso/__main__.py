"""`python -m whyso`: the same as the `whyso` command."""

from whyso.cli import main

main()
