"""The recovery study (MAxBench): does a recovered geometry hold the whole concept, and only it?"""
