"""Opens the window, as the `lmstudio` command does."""

from lmstudio.cli import main

if __name__ == "__main__":
    main()
