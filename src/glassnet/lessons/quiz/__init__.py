"""Exercises with fresh numbers.

exercise       an exercise, and its questions
solved         turn the lines of a problem's solution into questions
topics         the kinds of exercise by name, and a seeded set
homework       a student's own problem, with a question for every line
typed          read an answer as people type it
rounding       evaluate a formula, and bound what rounding on the way does to it
working        link the lines, to work one from the student's earlier values
slips          the common slips, as rewritings of a formula
slip_search    find the slips that would give a wrong answer
marking        mark the answers, carrying a wrong one forward
feedback       hints, verdicts and the score, in words
interactive    ask and mark at a terminal
sheets         a sheet to print, and its key
variants       the same exercises with other numbers, for each student
booklet        several sheets as one file to print
"""
