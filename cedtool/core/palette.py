"""The colours of labels in every picture."""

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness. A wine red
# stands in for their yellow, which fades on white.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#882255")
