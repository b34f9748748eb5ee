"""`python -m egolog`."""

from egolog.commands.main import main

if __name__ == "__main__":
    main()
