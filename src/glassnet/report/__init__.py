"""One offline page about a trained model, and its plots on any matplotlib axes.

report    which plots there are, and what each draws from
scores    plots of the predictions against the answers
inside    plots of training, of the columns and of the layers
style     colours, users' text, and SVG
words     the verdict
page      the HTML
"""
