"""The exact branch and bound behind `problem.py`. docs/design.md maps its parts."""
