"""What every kind of study runs: settings, and the units that generate, judge, measure and match."""
