"""The tour: a scripted agent runs real commands in a toy project, and a real wiki learns from it."""
