"""Networks and classifiers. They import only torch, NumPy and scikit-learn."""
