"""`python -m regreport`."""

from regreport.cli import main

if __name__ == "__main__":
    main()
