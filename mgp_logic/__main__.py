"""`python -m mgp_logic` is the `mgp` command."""

from mgp_logic.cli.main import main

if __name__ == "__main__":
    main()
