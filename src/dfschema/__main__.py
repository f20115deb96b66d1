"""`python -m dfschema`."""

from dfschema.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
