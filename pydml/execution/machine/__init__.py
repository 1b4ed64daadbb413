"""A register machine for loops of small operations, whose time in Python would go on calls and not on cells.

It is one kernel, so no loop has to be compiled. An instruction handles numbers and small dense matrices, and gives the
bits that its builtin does. Given anything else, a mistake included, it stops, and Python runs the builtin in its place.
"""
