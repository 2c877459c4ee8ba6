"""The matched study: does one edit beat another at the same perturbation, once broken text does not count?"""
