"""When milestones will finish, what they will cost, and the chance that they meet their objectives."""
