"""What formats with rows and columns share: text, numbers, clocks and the roles of columns."""
