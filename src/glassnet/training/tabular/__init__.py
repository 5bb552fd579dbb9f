"""The table recipe: `fitting` makes a model, `study` also scores one, and `recipe` holds the choices."""
