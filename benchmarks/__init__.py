"""Side-by-side timings, and the calibration study. `make bench` and `make calibration` run them."""
