"""A planar octopus arm under water (Engel, Szabo and Volkinshtein 2005)."""
