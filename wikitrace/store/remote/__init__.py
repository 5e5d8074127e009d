"""The wiki's git remote, and the trajectories that it holds."""
