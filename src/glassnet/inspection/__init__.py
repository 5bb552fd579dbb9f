"""Looking inside a trained model, with NumPy alone.

inspector                all that the report needs to know of one model; it calls the rest
confidence_intervals     a score's 95% interval, and whether it beats the baseline's
permutation_importance   which columns matter
partial_dependence       how the prediction moves with one column, or two
column_swapper           quick predictions with one column replaced, for those two
layer_stats              each layer's gradient, dead and saturated neurons, and weights
diagnosis                what went wrong in training
attributions             what pushed each single prediction
"""
