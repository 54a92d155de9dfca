"""`python -m lmstudio` is the `lmstudio` command, for where that is not on the PATH."""

from lmstudio.cli import main

if __name__ == "__main__":
    main()
