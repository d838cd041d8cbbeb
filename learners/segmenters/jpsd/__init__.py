"""The MaxEnt segmenter of Johnson, Pater, Staubs & Dupoux (2015), reconstructed."""
