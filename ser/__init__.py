"""Speech emotion recognition with figures that hold for speakers the model never heard."""
