"""Worked steps and exercises. A problem goes down this list:

    problem_file, parsing     a TOML file, or a dict, gives a `Problem`
    trace, perceptron_trace   run `core` on it, and record every value
    solution/                 turns the record into lines of `notation`, in a `document`
    output/                   writes that as text, Markdown, LaTeX or HTML
    explanation               `glassnet.explain`, which puts these together

`quiz/` makes up problems, and takes its answers from their lines. `network` is `glassnet.Network`, which runs
`core` one pass or step at a time, and hands back `records`.
"""
