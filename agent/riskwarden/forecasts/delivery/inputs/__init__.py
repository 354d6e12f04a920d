"""What each network is told: readings of a project at one moment, and the inputs made from them.

A reading that a cut of open work changes feeds only inputs that rise with that work, and the trainer lets
no weight on those be negative. So less work, or more time, never lowers a chance.
"""
