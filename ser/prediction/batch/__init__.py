"""`ser predict --out`: where results go, and how a batch goes on after a crash."""
