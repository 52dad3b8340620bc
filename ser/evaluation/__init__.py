"""Scoring held-out predictions: the scores, their intervals, and the marks that go with them."""
