"""A trained model as a folder: its export, its format and its model card."""
