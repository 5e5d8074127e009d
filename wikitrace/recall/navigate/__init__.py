"""Reading the wiki, from a lesson down to its proof. Output is bounded and names the next command."""
