"""The two protocols: a validated study file becomes units of work, then one row an example."""
