"""Exercises with fresh numbers.

exercise    a question, its answer and its working
worked      the topics whose answers are lines of a trace
design      the topics about a network's shape
topics      all of them by name, and a seeded set
marking     whether a typed answer is right
sitting     asking and marking, at a terminal
sheets      a sheet to print, and its key
"""
