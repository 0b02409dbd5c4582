#!/usr/bin/env python
"""`python manage.py X` is the same as `judgegov X`."""

from judgegov.cli import main

if __name__ == "__main__":
    main()
