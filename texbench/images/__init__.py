"""Bytes to pixels: decoders, masks, and the region that operators see."""
