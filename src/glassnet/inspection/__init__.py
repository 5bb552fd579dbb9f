"""Looking inside a trained model, with NumPy alone.

probe         a model on some rows, with each column's part in its first layer
influence     which columns matter, and how they move the prediction
reasons       what pushed each single prediction
verdict       a score's uncertainty, and whether it beats the baseline
health        each layer's gradient, idle neurons and weights
curves        the record of training
diagnosis     what went wrong, from those
examination   all of it for one model, as the report needs it
"""
