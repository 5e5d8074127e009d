"""Reading memory: its index, search, the way down from a lesson to its proof, sessions and the ledger."""
