"""The measures that a study declares under `analysis.measures`, each a `robotrial.Measure`."""
