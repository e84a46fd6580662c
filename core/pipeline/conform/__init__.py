"""Conforming a store to its footage.

`intake` lists the plates and tells which have changed, `kinship` refuses those of another film, and `survey` reads the
rest. `fitting` then makes the new root: `lineage` finds each shot in earlier scans, and `inheritance` gives it what its
ancestor had. `assigning` gives the shots their recipes, and `notes` tells the user what has happened.
"""
