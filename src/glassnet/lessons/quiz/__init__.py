"""Exercises with fresh numbers.

exercise       an exercise, and its questions
solved         turn the lines of a problem's solution into questions
calculations   the topics whose answers are such lines
design         the topics about a network's shape
topics         all of them by name, and a seeded set
marking        whether a typed answer is right
interactive    ask and mark at a terminal
sheets         a sheet to print, and its key
"""
