"""The lab: a page on which to train a network, open up an update, and practise.

The page draws and takes input. It holds all of the state, and sends what is needed with each call, so that the same
functions serve it from a local server and from Pyodide.

    page/                           its HTML, CSS and JavaScript
    api                             the calls that the page can make
    settings, datasets, links       what can be chosen, the points, and both as a link or a preset
    uploads                         points from the user's CSV file
    runs, frames, working           training, all that is drawn of it, and the arithmetic of one update
    practise, homework              the two pages that mark
    server, page_files              the local server
    export, runtime, site_files     the static site
"""
