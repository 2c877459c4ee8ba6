"""Run units of work. Nothing here knows what a study is."""
