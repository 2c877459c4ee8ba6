"""A third kind of study, as small as one can be: how coherent are a model's replies?"""
