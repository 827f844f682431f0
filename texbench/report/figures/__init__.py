"""Figures. Each is first laid out as plain data, a `Chart`, so that another process can draw it."""
