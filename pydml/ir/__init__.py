"""The immutable form of a program that the compiler works on."""
