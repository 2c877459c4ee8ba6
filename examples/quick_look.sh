#!/bin/sh
# Fit a geometry, and read what it makes the model say. From the repository's root: sh examples/quick_look.sh
set -e
steergauge run examples/own_method.yaml --out runs/own
steergauge steer runs/own/geometries/days/value-0/pca-layer24-rank4.safetensors --samples 2
