"""`texbench init`: from a folder of images to a manifest and a config."""
