"""The lab: a page on which to train a network, open up an update, and practise.

The page draws and takes input. It holds all of the state, and sends what is needed with each call, so that the same
functions serve it from a local server and from Pyodide.

    api          the calls that the page can make
    page/        its HTML, CSS and JavaScript
"""
