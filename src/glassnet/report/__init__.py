"""One offline page about a trained model, and its plots on any matplotlib axes.

report             the public `Report`
verdict            the score, its confidence interval and the baseline's, as sentences
prediction_plots   confusion matrix, ROC curve, calibration curve and residuals
model_plots        feature importance, partial dependence, learning curves and gradients
style              colours, users' text, and SVG
page               the HTML
"""
