"""The exact branch and bound behind `problem.py`. README.md maps its parts."""
