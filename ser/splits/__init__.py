"""Which clips are trained on and which are held out, so that nothing leaks between them."""
